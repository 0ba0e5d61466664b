deputy_add_library(registry
  SOURCES backend_list.cc deputy.cc loader.cc options.cc registry.cc
  PUBLIC Deputy::format Deputy::runtime
  PRIVATE Deputy::cpu Deputy::reference Deputy::tflite ${CMAKE_DL_LIBS})
