file(GLOB sources CONFIGURE_DEPENDS *.c base/*.c plan/*.c grid/*.c stencil/*.c reduce/*.c)
set(generated ${PROJECT_BINARY_DIR}/generated)
include(models/models.cmake)

add_library(curlew_kernels STATIC ${sources} ${models})
target_include_directories(curlew_kernels PUBLIC ${PROJECT_SOURCE_DIR} include
                           ${generated})
target_include_directories(curlew_kernels SYSTEM PRIVATE ${xxhash_INCLUDE_DIR})
target_link_libraries(curlew_kernels PUBLIC m $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_C>)
include(cuda/cuda.cmake)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(grid/checksum_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
  # Tuned otherwise, GCC loads a neighbour again for each use. This is faster on AMD's cores too.
  set_source_files_properties(${models} PROPERTIES COMPILE_OPTIONS
                              $<$<C_COMPILER_ID:GNU>:-mtune=skylake>)
endif()
