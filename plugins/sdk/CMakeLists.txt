deputy_add_library(sdk
  SOURCES
    backend.cc graph_view.cc operator.cc program.cc sequence.cc
    lowering/copies.cc lowering/encoding.cc lowering/movement.cc lowering/phases.cc lowering/sampling.cc
  PUBLIC Deputy::abi Deputy::ops)
