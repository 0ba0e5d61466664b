deputy_add_library(bench
  SOURCES ceilings.cc isolate.cc kernels.cc measure.cc statistics.cc
  PUBLIC Deputy::data Deputy::registry
  PRIVATE Deputy::cpu Deputy::ops nlohmann_json::nlohmann_json)

add_executable(write_network write_network.cc)
target_link_libraries(write_network PRIVATE Deputy::format Deputy::ops)
