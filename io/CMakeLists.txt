# Reading and writing files: decks, expressions, imported data, checkpoints and plots.
file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(curlew_io STATIC ${sources})
# A parallel build of HDF5 includes mpi.h, although nothing here uses MPI.
target_link_libraries(curlew_io PUBLIC curlew_kernels HDF5::HDF5 deps::yaml deps::muparser
                      deps::jansson deps::iconv ${CMAKE_DL_LIBS}
                      $<$<BOOL:${HDF5_IS_PARALLEL}>:MPI::MPI_C>)
set_source_files_properties(base/module.c PROPERTIES COMPILE_DEFINITIONS
                            CURLEW_BUILD_LIB="${build_lib}")

# The only code that links with cairo. `curlew render` and `curlew plot` load it on demand.
file(GLOB sources CONFIGURE_DEPENDS plot/draw/*.c)
add_library(curlew_plot MODULE ${sources})
target_link_libraries(curlew_plot PRIVATE curlew_io deps::cairo)
set_target_properties(curlew_plot PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${build_lib})
