file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(curlew_io STATIC ${sources})
# A parallel build of HDF5 includes mpi.h, although nothing here uses MPI.
target_link_libraries(curlew_io PUBLIC curlew_kernels HDF5::HDF5 deps::yaml deps::muparser deps::png
                      deps::jansson $<$<BOOL:${HDF5_IS_PARALLEL}>:MPI::MPI_C>)
