deputy_add_library(accuracy
  SOURCES
    bounds.cc garbage.cc noise.cc pattern.cc tolerances.cc truth.cc
    groups.cc judge.cc node_by_node.cc private_formats.cc search.cc trial_testbed.cc
    default_check.cc fingerprint.cc screen.cc verifier.cc
  PUBLIC Deputy::ops Deputy::runtime)
