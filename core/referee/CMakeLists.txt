deputy_add_library(referee
  SOURCES bounds.cc contest.cc groups.cc noise.cc selector.cc stopwatch.cc verifier.cc
  PUBLIC Deputy::ops Deputy::runtime)
