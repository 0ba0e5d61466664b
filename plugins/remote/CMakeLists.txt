deputy_add_library(worker
  SOURCES channel.cc link.cc messages.cc proxy.cc remote.cc transfer.cc
  PUBLIC Deputy::runtime
  PRIVATE Deputy::format Deputy::tflite)
