# libcurlew.so, which exports what include/curlew.h declares and nothing else.
curlew_abi_of(${PROJECT_SOURCE_DIR}/src/api/include/curlew.h CURLEW_ABI_VERSION)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(curlew_shared SHARED ${sources})
target_link_libraries(curlew_shared PRIVATE curlew_library PUBLIC MPI::MPI_C)
target_include_directories(curlew_shared INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/api/include>
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/kernels/include>)
target_link_options(curlew_shared PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(curlew_shared PROPERTIES OUTPUT_NAME curlew
                      LIBRARY_OUTPUT_DIRECTORY ${build_lib}
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

if(NOT SKBUILD) # a wheel cannot hold the links that a versioned name needs
  set_target_properties(curlew_shared PROPERTIES VERSION ${abi}.${PROJECT_VERSION} SOVERSION ${abi})
  add_executable(two_simulations examples/two_simulations.c)
  target_link_libraries(two_simulations PRIVATE curlew_shared)
  set_target_properties(two_simulations PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/examples)
endif()
