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

# For Python, on conda-forge's libraries; ../package/relink says why.
cmake_path(GET muparser_LIBRARY PARENT_PATH folder)
cmake_path(GET folder PARENT_PATH prefix)
if(EXISTS ${prefix}/conda-meta)
  find_program(CURLEW_PATCHELF patchelf)
  if(CURLEW_PATCHELF)
    set(relink ${PROJECT_SOURCE_DIR}/src/package/relink)
    add_custom_command(TARGET curlew_shared POST_BUILD VERBATIM COMMAND ${relink} ${CURLEW_PATCHELF}
                       $<TARGET_FILE:curlew_shared> ${prefix} ${build_lib}/curlew_relinked)
    set_property(TARGET curlew_shared APPEND PROPERTY LINK_DEPENDS ${relink})
  else()
    message(STATUS "patchelf: not found, so Python may have to import curlew first")
  endif()
endif()

if(NOT SKBUILD) # a wheel cannot hold the links that a versioned name needs
  set_target_properties(curlew_shared PROPERTIES VERSION ${abi}.${PROJECT_VERSION} SOVERSION ${abi})
  add_executable(two_simulations examples/two_simulations.c)
  target_link_libraries(two_simulations PRIVATE curlew_shared)
  set_target_properties(two_simulations PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/examples)
endif()
