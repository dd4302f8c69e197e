# Preloaded into the program by the end-to-end tests.
foreach(name IN ITEMS disk_fault nfs_client)
  add_library(${name} MODULE ${name}.c)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET default)
endforeach()
