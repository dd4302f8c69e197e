# What `cmake --install`, `cpack` and the wheel deliver. The folders under the prefix are fixed, and
# refer to each other by relative paths, so an installation can be moved.
set(modules curlew_plot)
set(libraries curlew_shared)
if(TARGET curlew_petsc)
  list(APPEND modules curlew_petsc)
endif()
if(TARGET curlew_wave)
  list(APPEND libraries curlew_wave)
endif()

# The installed files find their libraries where the built ones did, with nothing to activate.
set(binaries curlew ${libraries} ${modules})
set_target_properties(${binaries} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  install(TARGETS ${binaries} LIBRARY DESTINATION curlew/lib COMPONENT python
          RUNTIME DESTINATION curlew/bin COMPONENT python)
  if(CURLEW_PATCHELF)
    install(DIRECTORY ${build_lib}/curlew_relinked DESTINATION curlew/lib COMPONENT python)
  endif()
  return()
endif()
set_property(TARGET ${binaries} APPEND PROPERTY INSTALL_RPATH ${CMAKE_BUILD_RPATH})
foreach(library IN LISTS MPI_C_LIBRARIES HDF5_C_LIBRARIES yaml_LIBRARY muparser_LIBRARY
                         jansson_LIBRARY cairo_LIBRARY)
  cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${library} NORMALIZE in_checkout)
  if(in_checkout)
    install(CODE "message(WARNING [[This installation needs ${library} and its neighbours.]]
                  [[ `./bootstrap install` makes one that outlives the checkout.]])")
    break()
  endif()
endforeach()

include(CMakePackageConfigHelpers)
set(templates ${CMAKE_CURRENT_LIST_DIR})
set(staged ${PROJECT_BINARY_DIR}/package)

install(TARGETS curlew ${modules} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
set_target_properties(curlew_shared PROPERTIES EXPORT_NAME curlew)
install(TARGETS ${libraries} EXPORT CurlewTargets LIBRARY DESTINATION lib
        INCLUDES DESTINATION include)
if(CURLEW_PATCHELF)
  install(DIRECTORY ${build_lib}/curlew_relinked DESTINATION lib)
endif()
if(TARGET curlew_wave)
  install(DIRECTORY tools/attention/include/ DESTINATION include)
endif()
install(DIRECTORY api/include/ ../kernels/include/ DESTINATION include)
install(DIRECTORY ../inputs ../jobs api/examples DESTINATION share/curlew USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE PATTERN out EXCLUDE)
install(DIRECTORY ../docs DESTINATION share/doc/curlew)
install(FILES ../LICENSE ../README.md DESTINATION share/doc/curlew OPTIONAL)

install(CODE "set(program [[$<TARGET_FILE:curlew>]])
              set(page [[${staged}/curlew.1]])
              include([[${templates}/manual.cmake]])")
install(FILES ${staged}/curlew.1 DESTINATION share/man/man1)

# find_package(Curlew). Before version 1, a new minor version may change the interface.
install(EXPORT CurlewTargets NAMESPACE Curlew:: DESTINATION lib/cmake/Curlew)
configure_file(${templates}/CurlewConfig.cmake.in ${staged}/CurlewConfig.cmake @ONLY)
write_basic_package_version_file(${staged}/CurlewConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${staged}/CurlewConfig.cmake ${staged}/CurlewConfigVersion.cmake
        DESTINATION lib/cmake/Curlew)

# pkg-config. MPIs have no common name there, so the flags of this one are spelled out.
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_cflags)
set(mpi_libs ${MPI_C_LIBRARIES})
foreach(library IN LISTS MPI_C_LIBRARIES)
  cmake_path(GET library PARENT_PATH folder)
  list(APPEND mpi_libs -Wl,-rpath,${folder})
endforeach()
list(REMOVE_DUPLICATES mpi_libs)
foreach(flags mpi_cflags mpi_libs)
  list(TRANSFORM ${flags} REPLACE " " "\\\\ ")
  list(JOIN ${flags} " " ${flags})
endforeach()
configure_file(${templates}/curlew.pc.in ${staged}/curlew.pc @ONLY)
install(FILES ${staged}/curlew.pc DESTINATION lib/pkgconfig)

# A tarball always; a Debian package too if the libraries are Debian's, so that it can name them.
set(CPACK_GENERATOR TGZ)
find_program(dpkg_shlibdeps dpkg-shlibdeps)
if(dpkg_shlibdeps AND NOT CMAKE_PREFIX_PATH)
  file(REAL_PATH ${MPIEXEC_EXECUTABLE} launcher)
  execute_process(COMMAND dpkg-query --search ${launcher} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([^: ]+):")
    list(APPEND CPACK_GENERATOR DEB)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS ${CMAKE_MATCH_1})
  endif()
endif()
set(CPACK_PACKAGE_NAME curlew)
set(CPACK_PACKAGE_VENDOR "The Curlew project")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION "The program, its C library, example decks and job scripts.")
set(CPACK_PACKAGE_FILE_NAME curlew-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, libc6-dev") # for model.file
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(\\.git/|\\.deps/|build[^/]*/|out/)"
    "/(__pycache__|\\.[a-z]+_cache)/")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
