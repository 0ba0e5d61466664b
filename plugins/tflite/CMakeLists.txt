# Our own headers for TFLite's ABI. Applications also include them under the other paths that TFLite and LiteRT have.
set(headers ${PROJECT_BINARY_DIR}/include/c)
file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/include/tensorflow/lite include/tensorflow/*.h)
function(deputy_add_alias path name)
  file(CONFIGURE OUTPUT ${headers}/${path} CONTENT "#include \"tensorflow/lite/${name}\"\n")
endfunction()
foreach(name ${names})
  configure_file(include/tensorflow/lite/${name} ${headers}/tensorflow/lite/${name} COPYONLY)
  deputy_add_alias(tflite/${name} ${name})
  if(name MATCHES "^(c|acceleration)/")
    deputy_add_alias(tensorflow/lite/core/${name} ${name})
    deputy_add_alias(tflite/core/${name} ${name})
  endif()
endforeach()
configure_file(include/deputy_delegate.h ${headers}/deputy_delegate.h COPYONLY)

add_library(deputy_tflite_headers INTERFACE)
target_include_directories(deputy_tflite_headers INTERFACE include ${headers})

deputy_add_library(tflite
  SOURCES application.cc callbacks.cc context.cc delegate.cc host.cc kernel.cc layouts.cc library.cc node_table.cc
          params.cc structs.cc tensor_table.cc user_kernel.cc
  PUBLIC Deputy::sdk deputy_tflite_headers
  PRIVATE Deputy::format Deputy::runtime)

# The functions that kernels and delegates import from their host. A program that links this exports them.
add_library(deputy_tflite_api OBJECT
  api/arrays.cc api/opaque_context.cc api/opaque_node.cc api/opaque_tensor.cc api/operator.cc api/tensor.cc
  api/tensor_memory.cc)
add_library(Deputy::tflite_api ALIAS deputy_tflite_api)
target_link_libraries(deputy_tflite_api PUBLIC Deputy::tflite)
target_link_options(deputy_tflite_api INTERFACE
  "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--export-dynamic-symbol=TfLite*>")
