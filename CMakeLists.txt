cmake_minimum_required(VERSION 3.20)
project(Curlew VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Fault-tolerant, bit-reproducible structured-grid simulation over MPI")

option(CURLEW_WERROR "Treat compiler warnings as errors" OFF)
option(CURLEW_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(CURLEW_CUDA OFF CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for wherever nvcc works")
include(CTest)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(build_lib ${PROJECT_BINARY_DIR}/lib) # for the shared libraries, laid out as an installation is

add_compile_definitions(_GNU_SOURCE CURLEW_VERSION="${PROJECT_VERSION}")
# Contraction would make the bits depend on the compiler and the instruction set. The other two
# change no value, and let square roots and selections vectorise.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers
                    -Wno-psabi # sets of slots are vectors, which never cross a library's interface
                    $<$<BOOL:${CURLEW_WERROR}>:-Werror>)
if(CURLEW_SANITIZE)
  # Reports need only line numbers. Full debugging information nearly doubles the time to compile.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

# Writes `header` with one line ENTRY(name) for each source file given.
function(curlew_list header)
  set(lines "")
  foreach(source IN LISTS ARGN)
    get_filename_component(name ${source} NAME_WE)
    string(APPEND lines "ENTRY(${name})\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${header} CONTENT "${lines}")
endfunction()

# Sets `abi` to the number that `macro` stands for in `header`.
function(curlew_abi_of header macro)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(STRINGS ${header} line REGEX "^#define ${macro} ")
  string(REGEX MATCH "[0-9]+$" number "${line}")
  set(abi ${number} PARENT_SCOPE)
endfunction()

include(src/package/dependencies.cmake)
add_subdirectory(kernels)
add_subdirectory(mpi)
add_subdirectory(io)
add_subdirectory(src)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
