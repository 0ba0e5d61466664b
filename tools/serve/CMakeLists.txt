deputy_add_library(serve
  SOURCES hosted_plan.cc hosted_program.cc serve.cc standard_streams.cc
  PUBLIC Deputy::registry Deputy::worker
  PRIVATE deputy_options Deputy::tflite Deputy::conformance)
