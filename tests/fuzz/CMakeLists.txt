# fuzz_NAME.c is a libFuzzer target; ./run builds and runs them. The readers are compiled again
# here, so that the sanitizers and the fuzzer see their branches and the kernels need not be.
if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
  set(patterns io/*/*.c src/config/*.c src/equations/*.c src/engine/cost.c mpi/comm/layout.c
      src/tools/filter/*.c src/tools/sweep/axes.c src/tools/calibrate/problem.c
      src/tools/calibrate/observations.c src/tools/calibrate/unknown.c)
  list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB readers CONFIGURE_DEPENDS ${patterns})
  list(FILTER readers EXCLUDE REGEX "/io/plot/|/(compile|module)\\.c$")
  set(checks -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_library(fuzz_readers OBJECT EXCLUDE_FROM_ALL ${readers})
  target_compile_options(fuzz_readers PUBLIC -O1 -g -fsanitize=fuzzer-no-link ${checks})
  target_link_options(fuzz_readers PUBLIC -fsanitize=fuzzer ${checks})
  target_link_libraries(fuzz_readers PUBLIC curlew_library)
  add_custom_target(fuzzers)
  file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
  foreach(source IN LISTS targets)
    get_filename_component(target ${source} NAME_WE)
    add_executable(${target} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${target} PRIVATE fuzz_readers)
    add_dependencies(fuzzers ${target})
  endforeach()
  target_compile_definitions(fuzz_calibrate PRIVATE
                             SAMPLE_DECK="${PROJECT_SOURCE_DIR}/inputs/burgers_fit.yaml")
endif()
