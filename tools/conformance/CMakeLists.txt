add_subdirectory(cases)

deputy_add_library(conformance
  SOURCES
    harness/children.cc harness/fence.cc harness/fenced_memory.cc harness/check_model.cc harness/noisy_oracle.cc
    harness/facts.cc harness/reproducer.cc harness/tested_backends.cc
    diff/diff.cc diff/recording.cc
    fuzz/fuzz.cc
    conformance.cc facts_json.cc failure_list.cc json.cc junit.cc known_failures.cc results.cc
  PUBLIC Deputy::cases Deputy::data Deputy::accuracy Deputy::registry
  PRIVATE deputy_options Deputy::reference nlohmann_json::nlohmann_json)
