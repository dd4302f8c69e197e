# Each of the 16,384 simulated ranks has a roster of its own, so this needs 10 GB of memory.
if(TARGET test_traffic)
  add_test(NAME recovery.traffic.long COMMAND test_traffic 16384 CONFIGURATIONS long)
  set_tests_properties(recovery.traffic.long PROPERTIES LABELS long TIMEOUT 1800)
endif()

# Preloaded into the program by test_replicas.py.
add_library(call_log MODULE call_log.c)
target_include_directories(call_log PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(call_log PRIVATE MPI::MPI_C)
set_target_properties(call_log PROPERTIES C_VISIBILITY_PRESET default)
