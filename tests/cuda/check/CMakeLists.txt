# The check by itself, for a machine that has only nvcc, its host compiler and CMake. See ../run.
cmake_minimum_required(VERSION 3.20)
project(CurlewGpuCheck LANGUAGES C)
set(CMAKE_BUILD_TYPE Release)
set(CMAKE_C_STANDARD 11)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)

get_filename_component(root ${PROJECT_SOURCE_DIR}/../../.. ABSOLUTE)
file(GLOB sources ${root}/kernels/*.c ${root}/kernels/*/*.c)
list(FILTER sources EXCLUDE REGEX "/kernels/(cuda/|models/|grid/(digest|checksum_avx2).c$)")
set(generated ${PROJECT_BINARY_DIR})
include(${root}/kernels/models/models.cmake)

add_library(curlew_kernels STATIC ${sources} ${models} hash.c)
target_include_directories(curlew_kernels PUBLIC ${root} ${root}/kernels/include ${PROJECT_BINARY_DIR})
set(CURLEW_CUDA ON)
include(${root}/kernels/cuda/cuda.cmake)

file(GLOB parts *.c)
list(FILTER parts EXCLUDE REGEX /hash.c$)
add_executable(gpu_check ${parts})
target_link_libraries(gpu_check PRIVATE curlew_kernels curlew_cuda_headers m)
include(models.cmake)
