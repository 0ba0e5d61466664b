# The tests here are pytest files for the package in build/python. This library has their registerers.
add_library(registerers MODULE registerers.c)
target_link_libraries(registerers PRIVATE Deputy::abi deputy_tflite_headers)
target_include_directories(registerers PRIVATE ${PROJECT_SOURCE_DIR}/bindings/python)
set_target_properties(registerers PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
