# ctest                    everything but the long tests
# ctest -C long -L long    the long tests
# ctest -C ci -L ci        those of them that CI runs
# ctest -C core -L core    a quick subset, for trying another MPI, HDF5 or compiler
include(CheckSymbolExists)

# Stands in for a test whose tools are missing, so that the gap shows in the report. Where
# CURLEW_ALLOWED_SKIPS is set, as in CI, it fails; support/skips.py does the same for pytest.
function(curlew_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}" ${ARGN})
  set_tests_properties(${name} PROPERTIES ${on_skip}_REGULAR_EXPRESSION "skipped: ")
endfunction()
set(on_skip SKIP)
if(DEFINED ENV{CURLEW_ALLOWED_SKIPS})
  set(on_skip FAIL)
endif()

macro(curlew_test_name source)
  string(REGEX REPLACE "^.*/([^/]+)/test_([^/]+)[.][a-z]+$" "\\1.\\2" name ${source})
endmacro()

# SUBJECT/test_NAME.c is a cmocka program, run as SUBJECT.NAME.unit in a scratch folder of its own.
find_path(cmocka_INCLUDE_DIR cmocka.h)
find_library(cmocka_LIBRARY cmocka)
if(cmocka_INCLUDE_DIR AND cmocka_LIBRARY)
  curlew_find(cmocka cmocka.h cmocka)
endif()
# UCX's memory hooks would cost each program 0.4 s as it loads.
set(unit_environment UCX_MEM_EVENTS=no)
file(GLOB units CONFIGURE_DEPENDS */test_*.c)
foreach(source IN LISTS units)
  get_filename_component(target ${source} NAME_WE)
  curlew_test_name(${source})
  set(name ${name}.unit)
  if(TARGET deps::cmocka)
    add_executable(${target} ${source})
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${target} PRIVATE curlew_library deps::cmocka)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/scratch/${name})
    add_test(NAME ${name} COMMAND ${target}
             WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/scratch/${name})
    if(on_skip STREQUAL FAIL)
      set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION " SKIPPED ")
    endif()
  else()
    curlew_skipped_test(${name} "needs cmocka")
  endif()
  set_tests_properties(${name} PROPERTIES LABELS "unit;core" TIMEOUT 120
                       ENVIRONMENT "${unit_environment}")
endforeach()
# These start PETSc and MPI. Their leaks can be suppressed only with the slow unwinder, which
# sees through libraries that keep no frame pointers.
set_property(TEST flow.inversion.unit solvers.iterative.unit APPEND PROPERTY ENVIRONMENT
  "LSAN_OPTIONS=fast_unwind_on_malloc=0:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp'")

# The first Python that has what the end-to-end tests import. -DCURLEW_PYTHON=PATH names another.
if(NOT CURLEW_PYTHON)
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /bin/python3 OUTPUT_VARIABLE prefixed)
  find_program(python_on_path python3)
  foreach(python IN ITEMS ${Python3_EXECUTABLE} ${prefixed} ${python_on_path} /usr/bin/python3)
    execute_process(COMMAND ${python} -c "import h5py, numpy, pytest" RESULT_VARIABLE missing
                    OUTPUT_QUIET ERROR_QUIET)
    if(missing EQUAL 0)
      set(CURLEW_PYTHON ${python} CACHE FILEPATH "Python with pytest, NumPy and h5py" FORCE)
      break()
    endif()
  endforeach()
endif()

# What conftest.py needs to know about this build.
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
check_symbol_exists(MPIX_ERR_PROC_FAILED "mpi.h;mpi-ext.h" CURLEW_TESTS_HAVE_ULFM)
unset(CMAKE_REQUIRED_LIBRARIES)
file(GENERATE OUTPUT build.txt CONTENT "program=$<TARGET_FILE:curlew>
mpiexec=${MPIEXEC_EXECUTABLE}
ulfm=$<BOOL:${CURLEW_TESTS_HAVE_ULFM}>
")

# Runs the tests of `source` that match `markers`. pytest exits 5 if none of them ran.
function(curlew_pytest name source markers label seconds)
  if(CURLEW_PYTHON)
    add_test(NAME ${name} ${ARGN}
             COMMAND ${CURLEW_PYTHON} -B -m pytest -q -m ${markers} ${source}
                     --basetemp ${CMAKE_CURRENT_BINARY_DIR}/scratch/${name})
  else()
    curlew_skipped_test(${name} "needs Python with pytest, NumPy and h5py" ${ARGN})
  endif()
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT ${seconds} SKIP_RETURN_CODE 5
                       ENVIRONMENT CURLEW_BUILD=${PROJECT_BINARY_DIR})
endfunction()

# SUBJECT/test_NAME.py is run as SUBJECT.NAME, and its marked tests as SUBJECT.NAME.long and so on.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/scratch)
file(GLOB scripts CONFIGURE_DEPENDS */test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(source IN LISTS scripts)
  curlew_test_name(${source})
  curlew_pytest(${name} ${source} "not long" e2e 600)
  file(READ ${source} text)
  if(text MATCHES "mark\\.ci")
    curlew_pytest(${name}.ci ${source} ci ci 600 CONFIGURATIONS ci)
  endif()
  if(text MATCHES "mark\\.(long|ci)")
    curlew_pytest(${name}.long ${source} long long 7200 CONFIGURATIONS long)
  endif()
  if(text MATCHES "mark\\.core")
    curlew_pytest(${name}.core ${source} "core and not long" core 600 CONFIGURATIONS core)
  endif()
endforeach()
# Installing writes to the build folder, so these take turns.
set_tests_properties(project.install project.install.core compatibility.release_c
                     compatibility.release_c.core PROPERTIES RESOURCE_LOCK installing)

# A folder with other programs or libraries, such as cuda/, describes them itself.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
