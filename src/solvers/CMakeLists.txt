option(CURLEW_FFTW "Build the direct solver if FFTW is found (FFTW is under the GPL)" ON)
option(CURLEW_PETSC "Build the iterative solver if PETSc is found" ON)

target_sources(curlew_library PRIVATE adamw.c elliptic.c elliptic_problem.c medium.c linear.c solver.c)
target_sources(curlew_library PRIVATE streamfunction/circulation.c streamfunction/inversion.c
               streamfunction/solid_mask.c streamfunction/stage.c streamfunction/walls.c)
target_sources(curlew_library PRIVATE direct/fft.c direct/pencils.c) # spectra need these too

if(CURLEW_FFTW)
  find_path(fftw_INCLUDE_DIR fftw3.h)
  find_library(fftw_LIBRARY fftw3)
endif()
if(CURLEW_FFTW AND fftw_INCLUDE_DIR AND fftw_LIBRARY)
  message(STATUS "Direct solver: ${fftw_LIBRARY}")
  target_sources(curlew_library PRIVATE direct/direct.c direct/eigenvectors.c direct/imbalance.c
                 direct/passes.c direct/sweep.c direct/transform.c)
  target_include_directories(curlew_library SYSTEM PRIVATE ${fftw_INCLUDE_DIR})
  target_link_libraries(curlew_library PRIVATE ${fftw_LIBRARY})
  # A model picks its solver's method when it makes its plan, so the kernels need this too.
  target_compile_definitions(curlew_kernels PUBLIC CURLEW_HAVE_FFTW)
else()
  message(STATUS "Direct solver: not built")
endif()

find_package(PkgConfig QUIET)
if(CURLEW_PETSC AND PKG_CONFIG_FOUND)
  pkg_search_module(petsc QUIET IMPORTED_TARGET petsc>=3.18 PETSc>=3.18)
endif()
if(CURLEW_PETSC AND petsc_FOUND)
  include(CheckSymbolExists)
  set(CMAKE_REQUIRED_INCLUDES ${petsc_INCLUDE_DIRS})
  check_symbol_exists(PETSC_USE_COMPLEX petscconf.h petsc_is_complex)
  check_symbol_exists(PETSC_USE_REAL_DOUBLE petscconf.h petsc_is_double)
endif()
if(CURLEW_PETSC AND petsc_FOUND AND (petsc_is_complex OR NOT petsc_is_double))
  message(STATUS "PETSc solver: not built, as it needs real numbers in double precision")
elseif(CURLEW_PETSC AND petsc_FOUND)
  message(STATUS "PETSc solver: ${petsc_LINK_LIBRARIES}")
  file(GLOB multigrid CONFIGURE_DEPENDS multigrid/*.c)
  add_library(curlew_petsc MODULE ${multigrid})
  target_link_libraries(curlew_petsc PRIVATE curlew_mpi PkgConfig::petsc)
  set_target_properties(curlew_petsc PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${build_lib})
  add_dependencies(curlew_library curlew_petsc)
  set_property(SOURCE linear.c solver.c TARGET_DIRECTORY curlew_library
               PROPERTY COMPILE_DEFINITIONS CURLEW_PETSC_VERSION="${petsc_VERSION}"
               CURLEW_PETSC_MODULE="${CMAKE_SHARED_MODULE_PREFIX}curlew_petsc${CMAKE_SHARED_MODULE_SUFFIX}")
else()
  message(STATUS "PETSc solver: not built")
endif()
