# Finds the required libraries, in CMAKE_PREFIX_PATH first.
find_package(MPI REQUIRED COMPONENTS C)
# A prefix that brings its own libgomp, as conda-forge does, hides the compiler's at run time. So
# that is the one to link against.
find_library(OpenMP_gomp_LIBRARY libgomp.so.1 PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES lib
             NO_DEFAULT_PATH)
find_package(OpenMP COMPONENTS C)
find_package(HDF5 REQUIRED COMPONENTS C)

# Defines the imported target deps::NAME from one header and one library.
function(curlew_find name header library)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${library} REQUIRED)
  add_library(deps::${name} UNKNOWN IMPORTED)
  set_target_properties(deps::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

curlew_find(yaml yaml.h yaml)
curlew_find(muparser muParserDLL.h muparser)
curlew_find(jansson jansson.h jansson)
curlew_find(cairo cairo/cairo.h cairo)
find_path(xxhash_INCLUDE_DIR xxhash.h REQUIRED)

# iconv is part of the C library. But GNU libiconv has an iconv.h too, which hides the system's if
# it lies beside another library's header, as in conda. Then libiconv is the one to link.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${HDF5_INCLUDE_DIRS} ${yaml_INCLUDE_DIR} ${muparser_INCLUDE_DIR}
    ${jansson_INCLUDE_DIR} ${xxhash_INCLUDE_DIR} ${MPI_C_INCLUDE_DIRS})
string(MD5 tried "${CMAKE_REQUIRED_INCLUDES}")
check_symbol_exists(_LIBICONV_VERSION iconv.h ICONV_IS_GNU_${tried})
add_library(deps::iconv INTERFACE IMPORTED)
if(ICONV_IS_GNU_${tried})
  list(TRANSFORM CMAKE_REQUIRED_INCLUDES APPEND /.. OUTPUT_VARIABLE prefixes)
  find_library(iconv_LIBRARY iconv HINTS ${prefixes} ENV LIBRARY_PATH PATH_SUFFIXES lib lib64
               REQUIRED)
  target_link_libraries(deps::iconv INTERFACE ${iconv_LIBRARY})
endif()
unset(CMAKE_REQUIRED_INCLUDES)

# Only the wave operators need a CBLAS. CBLAS_LIBRARY and CBLAS_INCLUDE_DIR name another.
option(CURLEW_WAVE "Build the wave operators if a CBLAS is found" ON)
if(CURLEW_WAVE)
  find_library(CBLAS_LIBRARY NAMES blis openblas flexiblas cblas blas NAMES_PER_DIR)
  find_path(CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES blis openblas flexiblas)
endif()
if(CURLEW_WAVE AND CBLAS_LIBRARY AND CBLAS_INCLUDE_DIR)
  # Many a libblas has only the Fortran interface.
  include(CheckLibraryExists)
  string(MD5 tried ${CBLAS_LIBRARY})
  set(CMAKE_REQUIRED_QUIET ON)
  check_library_exists(${CBLAS_LIBRARY} cblas_sgemm "" CBLAS_WORKS_${tried})
  unset(CMAKE_REQUIRED_QUIET)
  if(CBLAS_WORKS_${tried})
    add_library(deps::cblas UNKNOWN IMPORTED)
    set_target_properties(deps::cblas PROPERTIES IMPORTED_LOCATION ${CBLAS_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES ${CBLAS_INCLUDE_DIR})
  endif()
endif()
if(TARGET deps::cblas)
  message(STATUS "Wave operators: ${CBLAS_LIBRARY}")
else()
  message(STATUS "Wave operators: not built")
endif()
