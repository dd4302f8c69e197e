# The one benchmark that calls into the library's insides.
add_executable(bench_solve solve.c)
set_target_properties(bench_solve PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bench_solve PRIVATE curlew_library)
