set(plugin_folder ${CMAKE_CURRENT_BINARY_DIR}/plugins)

function(deputy_add_vendor_delegate name variant)
  add_library(${name} MODULE plugins/vendor.c)
  target_compile_definitions(${name} PRIVATE VARIANT_${variant})
  target_link_libraries(${name} PRIVATE deputy_tflite_headers)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${plugin_folder})
endfunction()
deputy_add_vendor_delegate(vendor_classic CLASSIC)
deputy_add_vendor_delegate(vendor_stable STABLE)
deputy_add_vendor_delegate(deputy_nnapi STABLE)
deputy_add_vendor_delegate(vendor_lazy_classic CLASSIC)
deputy_add_vendor_delegate(vendor_lazy_stable STABLE)
foreach(name vendor_lazy_classic vendor_lazy_stable)
  target_compile_definitions(${name} PRIVATE WITH_MISSING_FUNCTION)
  target_link_options(${name} PRIVATE LINKER:-z,lazy)
endforeach()

# These two serve the tests in tests/peer.
add_library(stock_xnnpack MODULE plugins/stock_xnnpack.c)
target_link_libraries(stock_xnnpack PRIVATE deputy_tflite_headers ${CMAKE_DL_LIBS})
add_library(spy MODULE plugins/spy.cc)
target_link_libraries(spy PRIVATE Deputy::tflite)
set_target_properties(stock_xnnpack spy PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${plugin_folder})

# tests/peer runs this same program on a stock library, which lacks some of the functions that it imports.
deputy_add_test(c_api
  SOURCES adder.cc app.cc c_api_test.cc client.c common_test.cc delegate_test.cc interpreter_test.cc kernel_test.cc
          opaque_test.cc params_test.cc plugin_test.cc rules_test.cc ../support/counting_new.cc
  LIBRARIES Deputy::c Deputy::tflite)
target_link_options(c_api_test PRIVATE LINKER:-z,lazy)
target_compile_definitions(c_api_test PRIVATE
  TEST_PLUGINS="${plugin_folder}" PRODUCT_PLUGINS="${PROJECT_BINARY_DIR}/lib/deputy")
add_dependencies(c_api_test vendor_classic vendor_stable vendor_lazy_classic vendor_lazy_stable deputy_nnapi
  deputy_plugin_cpu)
set_source_files_properties(client.c PROPERTIES COMPILE_OPTIONS "-std=c99;-pedantic")
