find_package(FlatBuffers REQUIRED)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(tensorflowlite_c SHARED
  delegates.cc entrance.cc interpreter.cc interpreter_api.cc model.cc options.cc reporter.cc signature_api.cc
  telemetry.cc)
add_library(Deputy::c ALIAS tensorflowlite_c)
target_link_libraries(tensorflowlite_c PUBLIC deputy_tflite_headers
  PRIVATE Deputy::delegate Deputy::registry Deputy::tflite_api)
target_include_directories(tensorflowlite_c SYSTEM PRIVATE
  $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_options(tensorflowlite_c PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
# Another TFLite library in the process must not take over the calls that this one makes to itself.
target_link_options(tensorflowlite_c PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(tensorflowlite_c PROPERTIES LINK_DEPENDS ${exports})
install(TARGETS tensorflowlite_c)
