# Sets `models` to the source files of the built-in models, and writes model_list.h into `generated`.
# Each is compiled once more, in single precision, unless it asks for that itself.
file(GLOB files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
set(models ${files})
set(entries "")
foreach(source IN LISTS files)
  get_filename_component(name ${source} NAME_WE)
  file(READ ${source} text)
  string(APPEND entries "ENTRY(${name}, ${name}_single)\n")
  if(NOT text MATCHES "#define CURLEW_SINGLE")
    string(APPEND entries "ENTRY(${name}, ${name}_double)\n")
    file(CONFIGURE OUTPUT ${generated}/${name}_single.c
         CONTENT "#define CURLEW_SINGLE\n#include \"${source}\"\n")
    list(APPEND models ${generated}/${name}_single.c)
  endif()
endforeach()
file(CONFIGURE OUTPUT ${generated}/model_list.h CONTENT "${entries}")
