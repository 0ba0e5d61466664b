deputy_add_library(sdk
  SOURCES backend.cc graph_view.cc operator.cc program.cc sequence.cc lowering/sampling.cc
  PUBLIC Deputy::abi Deputy::ops)
