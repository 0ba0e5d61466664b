deputy_add_library(report
  SOURCES backends.cc bench.cc checks.cc json.cc plan.cc run.cc scores.cc table.cc words.cc
  PUBLIC Deputy::bench Deputy::conformance
  PRIVATE nlohmann_json::nlohmann_json)
