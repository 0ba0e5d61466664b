add_subdirectory(conformance)
add_subdirectory(quantize)

# The pytest files drive build/bin/deputy. This library is what they pass to --load.
add_library(troublesome MODULE troublesome.cc)
target_link_libraries(troublesome PRIVATE Deputy::sdk)
set_target_properties(troublesome PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
