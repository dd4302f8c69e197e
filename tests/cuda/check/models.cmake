# Adds the tests' own models to gpu_check, and sets `test_models` to their sources. Each is built for
# one number of dimensions, which is much quicker; `cases` in rig.c must agree.
set(test_models "")
function(curlew_test_model source precision dims)
  get_filename_component(name ${source} NAME_WE)
  get_filename_component(source ${source} ABSOLUTE BASE_DIR ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/models/${name}_${precision}.c)
  string(TOUPPER ${precision} precision)
  file(CONFIGURE OUTPUT ${unit} CONTENT
       "#define CURLEW_${precision}\n#define CURLEW_DIMS ${dims}\n#include \"${source}\"\n")
  target_sources(gpu_check PRIVATE ${unit})
  curlew_cuda_image(gpu_check ${unit} ${CMAKE_CURRENT_BINARY_DIR}/models)
  set(test_models ${test_models} ${unit} PARENT_SCOPE)
endfunction()

curlew_test_model(../../support/staggered.c single 2)
curlew_test_model(../../support/staggered.c double 3)
curlew_test_model(../../../inputs/models/wave.c single 2)
curlew_test_model(../wide.c double 2)
curlew_test_model(../clock.c single 2)
curlew_test_model(../../support/functions.c single 2)
curlew_test_model(../../support/functions.c double 2)
