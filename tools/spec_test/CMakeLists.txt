# The library keeps its released name: Deputy::drivers, with its headers at deputy/drivers.
deputy_add_library(drivers
  SOURCES compare.cc deputy_driver.cc driver.cc generate.cc library.cc replay.cc report.cc saved_model.cc spec.cc
          tensorflow_driver.cc tflite_driver.cc values.cc
  PUBLIC Deputy::data Deputy::registry
  PRIVATE Deputy::tflite nlohmann_json::nlohmann_json)
