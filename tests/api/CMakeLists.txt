# Programs that go through libcurlew.so. What malloc keeps in its per-thread cache would count as
# memory in use.
function(curlew_embedding_test name)
  add_executable(embedding_${name} ${name}.c)
  target_link_libraries(embedding_${name} PRIVATE curlew_shared ${ARGN})
  set_target_properties(embedding_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME api.${name} COMMAND embedding_${name})
  set_tests_properties(api.${name} PROPERTIES LABELS "unit;core" TIMEOUT 600
                       ENVIRONMENT "${unit_environment};GLIBC_TUNABLES=glibc.malloc.tcache_count=0")
endfunction()

curlew_embedding_test(damage curlew_library) # for the private headers
check_symbol_exists(mallinfo2 malloc.h CURLEW_HAVE_MALLINFO2)
if(CURLEW_HAVE_MALLINFO2)
  curlew_embedding_test(memory)
  set_tests_properties(api.memory PROPERTIES COST 50) # started early, as the sanitizers make it slow
else()
  curlew_skipped_test(api.memory "needs glibc 2.33")
endif()

# test_fields.py runs this one.
add_executable(embedding_fields fields.c)
target_link_libraries(embedding_fields PRIVATE curlew_shared)
set_target_properties(embedding_fields PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                      ${CMAKE_CURRENT_BINARY_DIR})

# test_embedding.py runs this one.
if(TARGET curlew_petsc)
  pkg_search_module(petsc QUIET IMPORTED_TARGET petsc PETSc)
  add_executable(embedding_own_petsc own_petsc.c)
  target_link_libraries(embedding_own_petsc PRIVATE curlew_shared PkgConfig::petsc)
  set_target_properties(embedding_own_petsc PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${CMAKE_CURRENT_BINARY_DIR})
endif()
