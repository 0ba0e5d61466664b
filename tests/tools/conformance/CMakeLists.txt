add_subdirectory(cases)
add_subdirectory(reports)

set(plugin_folder ${CMAKE_CURRENT_BINARY_DIR}/plugins)
deputy_add_plugin(faulty SOURCES faulty/backend.cc faulty/faults.cc LIBRARIES Deputy::reference
                  OUTPUT_DIRECTORY ${plugin_folder})

deputy_add_test(conformance SOURCES faults_test.cc fence_test.cc LIBRARIES Deputy::conformance)
add_dependencies(conformance_test deputy deputy_plugin_faulty)
target_compile_definitions(conformance_test PRIVATE FAULTY_PLUGIN="${plugin_folder}/libdeputy_faulty.so")

# A vendor's own suite. test_checks.py runs it.
add_executable(vendor_suite vendor_suite.cc)
target_link_libraries(vendor_suite PRIVATE Deputy::conformance GTest::gtest)
set_target_properties(vendor_suite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
