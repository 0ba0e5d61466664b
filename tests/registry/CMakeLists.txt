set(plugin_folder ${CMAKE_CURRENT_BINARY_DIR}/plugins)

# One C source gives a working plugin and each kind of broken one.
add_library(vendor_driver SHARED plugins/driver.c)
set_target_properties(vendor_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/not_on_any_path)
target_link_libraries(vendor_driver PRIVATE Deputy::abi)

foreach(variant negate no_entry too_new no_device missing_library missing_symbol)
  add_library(test_plugin_${variant} MODULE plugins/negate.c)
  string(TOUPPER ${variant} macro)
  target_compile_definitions(test_plugin_${variant} PRIVATE VARIANT_${macro})
  target_link_libraries(test_plugin_${variant} PRIVATE Deputy::abi)
  set_target_properties(test_plugin_${variant} PROPERTIES
    OUTPUT_NAME deputy_${variant} LIBRARY_OUTPUT_DIRECTORY ${plugin_folder} SKIP_BUILD_RPATH ON)
  list(APPEND test_plugins test_plugin_${variant})
endforeach()
target_link_libraries(test_plugin_missing_library PRIVATE vendor_driver)

add_library(model_copier MODULE plugins/model_copier.c)
target_link_libraries(model_copier PRIVATE Deputy::abi)
set_target_properties(model_copier PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${plugin_folder})

deputy_add_test(registry
  SOURCES application_test.cc backend_list_test.cc extension_test.cc loading_test.cc options_test.cc)
add_dependencies(registry_test ${test_plugins} model_copier deputy_plugin_example deputy_plugin_cpu)
set_target_properties(registry_test PROPERTIES ENABLE_EXPORTS ON)  # -rdynamic, for the registerers found by name
target_compile_definitions(registry_test PRIVATE
  TEST_PLUGINS="${plugin_folder}" PRODUCT_PLUGINS="${PROJECT_BINARY_DIR}/lib/deputy"
  MODEL_COPIER="$<TARGET_FILE:model_copier>")

# With no_remote.cc in the program, the linker takes nothing from the registry's remote.cc.
deputy_add_test(no_remote SOURCES no_remote_test.cc)
if(DEPUTY_REMOTE)
  target_sources(no_remote_test PRIVATE ${PROJECT_SOURCE_DIR}/registry/no_remote.cc)
endif()
add_dependencies(no_remote_test test_plugin_negate)
target_compile_definitions(no_remote_test PRIVATE NEGATE_PLUGIN="$<TARGET_FILE:test_plugin_negate>")
