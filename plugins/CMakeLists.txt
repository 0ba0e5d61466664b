add_subdirectory(sdk)
add_subdirectory(tflite)
add_subdirectory(worker)
add_subdirectory(examples)
