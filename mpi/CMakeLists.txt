file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(curlew_mpi STATIC ${sources})
target_link_libraries(curlew_mpi PUBLIC curlew_kernels MPI::MPI_C)
