add_subdirectory(cases)

deputy_add_library(conformance
  SOURCES
    harness/call_timer.cc harness/check_life.cc harness/check_model.cc harness/children.cc harness/facts.cc
    harness/fence.cc harness/fenced_memory.cc harness/fenced_program.cc harness/growth.cc harness/in_place_run.cc
    harness/reproducer.cc harness/tested_backends.cc
    diff/backend_process.cc diff/cut.cc diff/cut_testbed.cc diff/diff.cc diff/other_inputs.cc diff/recording.cc
    fuzz/aim.cc fuzz/fuzz.cc
    conformance.cc facts_json.cc failure_list.cc json.cc junit.cc known_failures.cc results.cc
  PUBLIC Deputy::cases Deputy::data Deputy::accuracy Deputy::registry
  PRIVATE deputy_options nlohmann_json::nlohmann_json)
