add_library(fuzz_harness STATIC dice.cc exercise.cc mutator.cc node_mutations.cc tensor_mutations.cc)
target_link_libraries(fuzz_harness PUBLIC Deputy::ops Deputy::conformance)
deputy_add_test(fuzz SOURCES findings_test.cc harness_test.cc LIBRARIES fuzz_harness)

# Every build compiles the entry points, so that they are linted and cannot rot.
add_library(fuzz_entry OBJECT fuzzer.cc)
target_link_libraries(fuzz_entry PUBLIC fuzz_harness)

if(DEPUTY_FUZZ)
  # Only the product's coverage is to guide the search.
  foreach(target fuzz_harness fuzz_entry)
    target_compile_options(${target} PRIVATE -fno-sanitize-coverage=inline-8bit-counters,pc-table)
  endforeach()
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -static-libsan)
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
else()
  target_compile_options(fuzz_harness PRIVATE -O0)
endif()
