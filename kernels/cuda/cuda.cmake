# Adds the CUDA back end to curlew_kernels, whose model files are `models`. nvcc makes only device
# code, which is embedded as data; the host's side is C, and links to no library of NVIDIA's.
set(CURLEW_CUDA_ARCHITECTURES "80;90" CACHE STRING
    "Compute capabilities to compile for, lowest first; later GPUs use the PTX")
set(cuda_folder ${CMAKE_CURRENT_LIST_DIR})
get_filename_component(cuda_root ${cuda_folder}/../.. ABSOLUTE)
# No contraction, and IEEE division, square roots and subnormals: the bits are the CPU's. A model's
# declaration goes unused in this pass (177). Unlike C++20, this dialect takes C's {"u", .help = ...}.
set(cuda_flags -x cu -std=c++17 -fmad=false -prec-div=true -prec-sqrt=true -ftz=false
    -DCURLEW_ON_DEVICE -diag-suppress=177)

set(CURLEW_HAVE_CUDA OFF CACHE INTERNAL "")
if(CURLEW_CUDA)
  find_program(CURLEW_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
  if(CURLEW_NVCC)
    get_filename_component(toolkit ${CURLEW_NVCC} REALPATH)
    get_filename_component(toolkit ${toolkit}/../.. ABSOLUTE)
    file(GLOB targets ${toolkit}/targets/*)
    find_path(cuda_INCLUDE_DIR cufft.h HINTS ${toolkit} ${targets} PATH_SUFFIXES include)
    find_path(nccl_INCLUDE_DIR nccl.h HINTS ${cuda_INCLUDE_DIR} ENV NCCL_HOME PATH_SUFFIXES include)
    execute_process(COMMAND ${CURLEW_NVCC} ${cuda_flags} -ptx /dev/null -o /dev/null
                    RESULT_VARIABLE nvcc_failed ERROR_VARIABLE nvcc_says OUTPUT_QUIET)
  endif()
  if(CURLEW_NVCC AND cuda_INCLUDE_DIR AND NOT nvcc_failed)
    set(CURLEW_HAVE_CUDA ON CACHE INTERNAL "")
  elseif(NOT CURLEW_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "CURLEW_CUDA needs a working nvcc, 12 or later, and cufft.h. ${nvcc_says}")
  endif()
endif()
if(NOT CURLEW_HAVE_CUDA)
  message(STATUS "CUDA back end: not built")
  target_sources(curlew_kernels PRIVATE ${cuda_folder}/absent.c)
  return()
endif()
message(STATUS "CUDA back end: ${CURLEW_NVCC}, for ${CURLEW_CUDA_ARCHITECTURES}")

file(GLOB cuda_sources CONFIGURE_DEPENDS ${cuda_folder}/*.c)
list(REMOVE_ITEM cuda_sources ${cuda_folder}/absent.c)
target_sources(curlew_kernels PRIVATE ${cuda_sources})
target_link_libraries(curlew_kernels PUBLIC ${CMAKE_DL_LIBS})
# The toolkit's folder can hold other libraries' headers, which must not come before theirs.
add_library(curlew_cuda_headers INTERFACE)
target_compile_options(curlew_cuda_headers INTERFACE "SHELL:-idirafter ${cuda_INCLUDE_DIR}")
if(nccl_INCLUDE_DIR)
  target_compile_options(curlew_cuda_headers INTERFACE "SHELL:-idirafter ${nccl_INCLUDE_DIR}")
  target_compile_definitions(curlew_cuda_headers INTERFACE CURLEW_HAVE_NCCL)
endif()
target_link_libraries(curlew_kernels PRIVATE $<BUILD_INTERFACE:curlew_cuda_headers>)

list(GET CURLEW_CUDA_ARCHITECTURES 0 lowest)
list(TRANSFORM CURLEW_CUDA_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE codes)
list(JOIN codes , codes)
list(APPEND cuda_flags -fatbin -arch=compute_${lowest} -code=compute_${lowest},${codes})
list(JOIN cuda_flags " " flags)
set_property(SOURCE ${cuda_folder}/backend.c PROPERTY COMPILE_DEFINITIONS
             CURLEW_NVCC="${CURLEW_NVCC}" CURLEW_NVCC_FLAGS="${flags}")
set_property(GLOBAL PROPERTY curlew_cuda_command ${CURLEW_NVCC} ${cuda_flags} -I${cuda_root}
             -I${cuda_root}/kernels/include)

# Compiles a source of `target` for GPUs too, into `folder`, and embeds the result. Any further
# arguments go to nvcc.
function(curlew_cuda_image target source folder)
  get_property(command GLOBAL PROPERTY curlew_cuda_command)
  get_filename_component(unit ${source} NAME_WE)
  set(image ${folder}/${unit}.fatbin)
  add_custom_command(OUTPUT ${image} DEPENDS ${source} DEPFILE ${image}.d VERBATIM
                     COMMENT "Building CUDA image ${unit}.fatbin"
                     COMMAND ${command} ${ARGN} -DCURLEW_UNIT=${unit} -MD -MF ${image}.d
                             -MT ${image} ${source} -o ${image})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/image.c.in ${folder}/${unit}_image.c @ONLY)
  target_sources(${target} PRIVATE ${folder}/${unit}_image.c)
  set_property(SOURCE ${folder}/${unit}_image.c PROPERTY OBJECT_DEPENDS ${image})
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS CURLEW_IMAGE=curlew_image_${unit})
endfunction()

set(strict "")
if(CURLEW_WERROR)
  set(strict -Werror=all-warnings
      -Xptxas=--warn-on-spills,--warn-on-local-memory-usage,--warning-as-error)
endif()
file(GLOB utilities CONFIGURE_DEPENDS ${cuda_folder}/*.cu)
foreach(source IN LISTS models utilities)
  curlew_cuda_image(curlew_kernels ${source} ${PROJECT_BINARY_DIR}/cuda ${strict})
endforeach()
set_property(GLOBAL PROPERTY curlew_cuda_sources ${models} ${utilities})
