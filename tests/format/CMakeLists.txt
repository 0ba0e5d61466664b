find_package(FlatBuffers REQUIRED)

deputy_add_test(format
  SOURCES damage_test.cc from_json.cc large_test.cc reader_test.cc round_trip_test.cc unknown_fields_test.cc
  LIBRARIES Deputy::format flatbuffers::flatbuffers)
target_compile_definitions(format_test PRIVATE
  DEPUTY_SCHEMA_FOLDER="${PROJECT_SOURCE_DIR}/core/format/schema" DEPUTY_SANITIZERS="${DEPUTY_SANITIZE}")

# For tests/peer/test_writer.py.
add_executable(rewrite_model rewrite_model.cc)
target_link_libraries(rewrite_model PRIVATE Deputy::format)
set_target_properties(rewrite_model PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
