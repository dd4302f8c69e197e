# The stand-ins of standin/standin.h, and the check that runs on them or on a GPU. test_cuda.py
# uses both. They are never installed. Fibres and AddressSanitizer do not mix.
if(NOT CURLEW_HAVE_CUDA OR CURLEW_SANITIZE)
  return()
endif()

function(curlew_standin name version)
  add_library(standin_${name} SHARED ${ARGN})
  set_target_properties(standin_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY standin C_VISIBILITY_PRESET default)
  target_link_libraries(standin_${name} PRIVATE curlew_cuda_headers m ${CMAKE_DL_LIBS})
  if(NOT name STREQUAL cuda)
    target_link_libraries(standin_${name} PRIVATE standin_cuda)
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS check/*.c)
list(FILTER sources EXCLUDE REGEX /hash.c$)
add_executable(gpu_check ${sources})
set_target_properties(gpu_check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpu_check PRIVATE curlew_kernels curlew_cuda_headers)
include(check/models.cmake)

# The kernels' own source, as C. A misaligned wide access traps.
get_property(sources GLOBAL PROPERTY curlew_cuda_sources)
set(kernels "")
foreach(source IN LISTS sources test_models)
  get_filename_component(unit ${source} NAME_WE)
  file(CONFIGURE OUTPUT ${unit}.c CONTENT "#define CURLEW_ON_DEVICE
#define CURLEW_UNIT ${unit}
#include \"tests/cuda/standin/threads.h\"
#include \"${source}\"
")
  list(APPEND kernels ${CMAKE_CURRENT_BINARY_DIR}/${unit}.c)
endforeach()
add_library(standin_kernels OBJECT ${kernels})
target_include_directories(standin_kernels PRIVATE ${PROJECT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR}/kernels/include)
target_compile_options(standin_kernels PRIVATE -O1 -fno-strict-aliasing -fsanitize=alignment
                       -fsanitize-undefined-trap-on-error -w)

curlew_standin(cuda 1 standin/driver.c standin/threads.c $<TARGET_OBJECTS:standin_kernels>)
file(STRINGS ${cuda_INCLUDE_DIR}/cufft.h major REGEX "define CUFFT_VER_MAJOR")
string(REGEX MATCH "[0-9]+" major "${major}")
curlew_standin(cufft ${major} standin/cufft.c)
if(nccl_INCLUDE_DIR)
  curlew_standin(nccl 2 standin/nccl.c)
endif()
