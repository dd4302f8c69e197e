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
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

if(SKBUILD)
  # A wheel holds the library and the program, and finds the rest where this build found it.
  # It cannot hold the links that a versioned name needs.
  set(parts curlew_shared curlew)
  if(TARGET curlew_petsc)
    list(APPEND parts curlew_petsc)
  endif()
  set_target_properties(${parts} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${parts}
          LIBRARY DESTINATION curlew/lib COMPONENT python
          RUNTIME DESTINATION curlew/bin COMPONENT python)
else()
  set_target_properties(curlew_shared PROPERTIES VERSION ${abi}.${PROJECT_VERSION} SOVERSION ${abi})
  add_executable(two_simulations examples/two_simulations.c)
  target_link_libraries(two_simulations PRIVATE curlew_shared)
  set_target_properties(two_simulations PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/examples)
endif()
