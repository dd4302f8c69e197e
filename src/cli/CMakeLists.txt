# The `curlew` program: its commands, the launcher and the tools.
file(GLOB sources CONFIGURE_DEPENDS *.c ../launch/*.c ../launch/hosts/*.c
     ../tools/attention/*.c ../tools/calibrate/*.c ../tools/sweep/*.c ../tools/plot/*.c)
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
curlew_list(command_list.h ${commands})

add_executable(curlew ${sources} ${commands})
add_dependencies(curlew curlew_plot)
target_link_libraries(curlew PRIVATE curlew_library)
set_source_files_properties(../launch/mpirun.c PROPERTIES COMPILE_DEFINITIONS
                            CURLEW_MPIEXEC="${MPIEXEC_EXECUTABLE}")

target_include_directories(curlew PRIVATE ${PROJECT_SOURCE_DIR}/src/tools/attention/include)
if(TARGET curlew_wave)
  add_dependencies(curlew curlew_wave)
  set_source_files_properties(../tools/attention/loader.c PROPERTIES COMPILE_DEFINITIONS
                              CURLEW_WAVE_FILE="$<TARGET_SONAME_FILE_NAME:curlew_wave>")
endif()

# `curlew sweep --slurm` finds the job scripts where an installation has them.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/curlew)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/jobs ${PROJECT_BINARY_DIR}/share/curlew/jobs SYMBOLIC)
