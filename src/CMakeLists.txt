# The static library that the program, libcurlew.so and the unit tests are built on.
file(GLOB sources CONFIGURE_DEPENDS config/*.c equations/*.c engine/*.c output/*.c tools/filter/*.c)
add_library(curlew_library STATIC ${sources})
set_target_properties(curlew_library PROPERTIES OUTPUT_NAME curlew)
target_link_libraries(curlew_library PUBLIC curlew_mpi curlew_io)
set_source_files_properties(config/compile.c PROPERTIES COMPILE_DEFINITIONS
                            CURLEW_BUILD_CC="${CMAKE_C_COMPILER}")

# Builds the files that match some patterns into the library, as the list `name` of config/embedded.h.
function(curlew_embed name)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(text "#include \"src/config/embedded.h\"\nconst Embedded ${name}[] = {\n")
  foreach(file IN LISTS files)
    get_filename_component(base ${file} NAME)
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND text "{\"${base}\", \"${bytes}\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.c CONTENT "${text}{0}};\n")
  target_sources(curlew_library PRIVATE ${PROJECT_BINARY_DIR}/generated/${name}.c)
endfunction()
curlew_embed(model_headers ${PROJECT_SOURCE_DIR}/kernels/include/curlew/*
             ${PROJECT_SOURCE_DIR}/kernels/models/navier_stokes/*)
curlew_embed(model_templates cli/templates/my_model.*)
curlew_embed(equations_templates cli/templates/equations.yaml)

add_subdirectory(solvers)
add_subdirectory(tools/attention/operators)
add_subdirectory(cli)
add_subdirectory(api)
include(${CMAKE_CURRENT_SOURCE_DIR}/package/install.cmake)
