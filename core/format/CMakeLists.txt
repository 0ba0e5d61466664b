find_package(FlatBuffers REQUIRED)

# Accessors for the model's fixed tables, and the schema in binary form, which drives the options tables.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(schema_headers ${generated}/model_generated.h ${generated}/model_bfbs_generated.h)
add_custom_command(OUTPUT ${schema_headers}
  COMMAND flatbuffers::flatc --cpp --cpp-std c++17 --gen-all --bfbs-gen-embed --binary --schema --no-warnings
          -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/schema/model.fbs
  DEPENDS schema/model.fbs schema/options.fbs schema/stablehlo_options.fbs schema/tensor.fbs)

deputy_add_library(format
  SOURCES attributes.cc diagnosis.cc reader.cc reflection.cc tensor_reader.cc tensor_writer.cc unknown_fields.cc
          versions.cc writer.cc ${schema_headers}
  PUBLIC Deputy::graph)
# It brings every operator's name into the namespace.
set_source_files_properties(versions.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

get_target_property(flatbuffers_headers flatbuffers::flatbuffers INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(deputy_format SYSTEM PRIVATE ${generated} ${flatbuffers_headers})
