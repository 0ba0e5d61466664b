find_package(FlatBuffers REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${generated}/metadata_generated.h
  COMMAND flatbuffers::flatc --cpp --cpp-std c++17 -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/metadata.fbs
  DEPENDS metadata.fbs)

deputy_add_library(inputs
  SOURCES allowance.cc feed.cc inputs.cc metadata.cc picture.cc pixel_range.cc seeded.cc slot.cc
          ${generated}/metadata_generated.h
  PUBLIC Deputy::io Deputy::runtime)

get_target_property(flatbuffers_headers flatbuffers::flatbuffers INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(deputy_inputs SYSTEM PRIVATE ${generated} ${flatbuffers_headers})
