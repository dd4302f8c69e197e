# libcurlew_wave.so, if there is a CBLAS. Nothing is linked with it: `curlew attend` and the Python
# package load it when they need it, so that no simulation ever loads a BLAS on its account.
if(NOT TARGET deps::cblas)
  return()
endif()
set(headers ${PROJECT_SOURCE_DIR}/src/tools/attention/include)
curlew_abi_of(${headers}/curlew/wave.h CURLEW_WAVE_ABI_VERSION)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(curlew_wave SHARED ${sources})
target_include_directories(curlew_wave PUBLIC $<BUILD_INTERFACE:${headers}>)
target_include_directories(curlew_wave SYSTEM PRIVATE ${xxhash_INCLUDE_DIR})
find_package(Threads REQUIRED)
target_link_libraries(curlew_wave PRIVATE curlew_kernels deps::cblas Threads::Threads
                      ${CMAKE_DL_LIBS})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(curlew_wave PRIVATE LINKER:--version-script=${exports})
set_target_properties(curlew_wave PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${build_lib}
                      LINK_DEPENDS ${exports} EXPORT_NAME wave)
if(NOT SKBUILD) # a wheel cannot hold the links that a versioned name needs
  set_target_properties(curlew_wave PROPERTIES VERSION ${abi}.${PROJECT_VERSION} SOVERSION ${abi})
endif()
