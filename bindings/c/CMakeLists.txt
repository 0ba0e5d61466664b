find_package(FlatBuffers REQUIRED)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Python's module has these objects too.
add_library(deputy_c_api OBJECT
  delegates.cc entrance.cc interpreter.cc interpreter_api.cc model.cc options.cc reporter.cc signature_api.cc
  telemetry.cc)
target_link_libraries(deputy_c_api PUBLIC Deputy::delegate Deputy::registry Deputy::tflite)
target_include_directories(deputy_c_api INTERFACE .)
target_include_directories(deputy_c_api SYSTEM PRIVATE
  $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(tensorflowlite_c SHARED)
add_library(Deputy::c ALIAS tensorflowlite_c)
target_link_libraries(tensorflowlite_c PUBLIC deputy_tflite_headers PRIVATE deputy_c_api Deputy::tflite_api)
target_link_options(tensorflowlite_c PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
# Another TFLite library in the process must not take over the calls that this one makes to itself.
target_link_options(tensorflowlite_c PRIVATE LINKER:-Bsymbolic-functions)
# The threads of an interpreter may outlive a dlclose.
target_link_options(tensorflowlite_c PRIVATE LINKER:-z,nodelete)
set_target_properties(tensorflowlite_c PROPERTIES LINK_DEPENDS ${exports})
