find_package(CLI11 2.1 REQUIRED)

add_executable(deputy arguments.cc checks.cc commands.cc folder_lock.cc main.cc outputs.cc progress_bar.cc quantize_command.cc
               shared.cc test_command.cc)
target_link_libraries(deputy PRIVATE Deputy::drivers Deputy::report Deputy::serve Deputy::tflite_api Deputy::worker
                      CLI11::CLI11)
