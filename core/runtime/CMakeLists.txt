deputy_add_library(runtime
  SOURCES abi_graph.cc backend.cc bindings.cc budget.cc constants.cc control_flow.cc execution.cc fold_budget.cc inference.cc interpreter.cc
          late_programs.cc overlay.cc partitioner.cc placement.cc profiler.cc recovery.cc rehearsal.cc report.cc resources.cc
          session.cc subgraph.cc
  PUBLIC Deputy::abi Deputy::graph
  PRIVATE Deputy::ops)
