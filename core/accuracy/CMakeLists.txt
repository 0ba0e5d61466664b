deputy_add_library(accuracy SOURCES bounds.cc groups.cc noise.cc tolerances.cc truth.cc verifier.cc
  PUBLIC Deputy::ops Deputy::runtime)
