deputy_add_library(conformance
  SOURCES conformance.cc failure_list.cc fuzz.cc json.cc junit.cc known_failures.cc results.cc
  PUBLIC Deputy::cases Deputy::verify
  PRIVATE nlohmann_json::nlohmann_json)
