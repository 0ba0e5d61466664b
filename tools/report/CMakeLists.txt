deputy_add_library(report
  SOURCES backends.cc bench.cc checks.cc json.cc plan.cc quantization.cc run.cc scores.cc table.cc words.cc
  PUBLIC Deputy::bench Deputy::conformance Deputy::quantize
  PRIVATE nlohmann_json::nlohmann_json)
