# Each of the 16,384 simulated ranks has a roster of its own, so this needs 10 GB of memory.
if(TARGET test_traffic)
  add_test(NAME recovery.traffic.long COMMAND test_traffic 16384 CONFIGURATIONS long)
  set_tests_properties(recovery.traffic.long PROPERTIES LABELS long TIMEOUT 1800)
endif()
