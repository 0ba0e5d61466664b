set(plugin_folder ${CMAKE_CURRENT_BINARY_DIR}/plugins)
deputy_add_plugin(tolerant SOURCES tolerant.cc LIBRARIES Deputy::reference OUTPUT_DIRECTORY ${plugin_folder})

deputy_add_test(reports SOURCES facts_test.cc limits_test.cc LIBRARIES Deputy::report)
add_dependencies(reports_test deputy_plugin_tolerant)
target_compile_definitions(reports_test PRIVATE TOLERANT_PLUGIN="${plugin_folder}/libdeputy_tolerant.so")
