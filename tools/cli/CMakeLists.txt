find_package(CLI11 2.1 REQUIRED)

add_executable(deputy
  command_line.cc folder_lock.cc main.cc outputs.cc progress_bar.cc shared.cc
  arguments/calibration.cc arguments/comparison.cc arguments/inputs.cc arguments/model.cc
  commands/backends.cc commands/bench.cc commands/calibrate.cc commands/conform.cc commands/diff.cc commands/fuzz.cc
  commands/plan.cc commands/quantize.cc commands/run.cc commands/test.cc commands/worker.cc)
target_link_libraries(deputy PRIVATE Deputy::drivers Deputy::report Deputy::tflite_api CLI11::CLI11)
# CLI11 is slow to compile, so all files share one batch.
set_target_properties(deputy PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
