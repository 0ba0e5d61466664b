deputy_add_library(runtime
  SOURCES
    host/abi_graph.cc host/backend.cc host/budget.cc host/overlay.cc host/partition.cc
    plan/call_graph.cc plan/constants.cc plan/fold_budget.cc plan/identities.cc plan/inference.cc plan/inlining.cc
    plan/partitioner.cc plan/placement.cc plan/planner.cc plan/summary.cc plan/trial.cc
    storage/arenas.cc storage/device_bindings.cc storage/inputs.cc storage/journal.cc storage/layout.cc storage/ports.cc
    storage/resources.cc storage/storage.cc storage/values.cc storage/variable_uses.cc
    execute/call.cc execute/caller.cc execute/control_flow.cc execute/executor.cc execute/loop.cc execute/profiler.cc
    execute/resource_operators.cc
    supervise/check_schedule.cc supervise/late_steps.cc supervise/supervisor.cc supervise/verification.cc
    interpreter.cc report.cc session.cc subgraph.cc tensor_buffer.cc
  PUBLIC Deputy::abi Deputy::graph
  PRIVATE Deputy::ops)
