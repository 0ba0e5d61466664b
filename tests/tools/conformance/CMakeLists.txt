add_subdirectory(cases)
add_subdirectory(reports)

set(plugin_folder ${CMAKE_CURRENT_BINARY_DIR}/plugins)
deputy_add_plugin(faulty
  SOURCES
    faulty/backend.cc faulty/float_kernel.cc faulty/life_faults.cc faulty/operator_faults.cc faulty/partition_faults.cc
    faulty/reported_faults.cc faulty/size_faults.cc faulty/styles.cc faulty/subprogram.cc faulty/wrappers.cc
  LIBRARIES Deputy::reference
  OUTPUT_DIRECTORY ${plugin_folder})
deputy_add_plugin(mutant
  SOURCES faulty/subprogram.cc mutant/backend.cc mutant/mutation.cc
  LIBRARIES Deputy::cpu Deputy::reference
  OUTPUT_DIRECTORY ${plugin_folder})

deputy_add_test(conformance SOURCES faults_test.cc fence_test.cc search_test.cc
                LIBRARIES Deputy::conformance Deputy::reference)
add_dependencies(conformance_test deputy deputy_plugin_faulty)
target_compile_definitions(conformance_test PRIVATE FAULTY_PLUGIN="${plugin_folder}/libdeputy_faulty.so")

# What the two plugins do when nothing checks them.
target_sources(conformance_test PRIVATE mutant_test.cc provocations.cc provocations_test.cc styles_test.cc)
add_dependencies(conformance_test deputy_plugin_mutant)
target_compile_definitions(conformance_test PRIVATE MUTANT_PLUGIN="${plugin_folder}/libdeputy_mutant.so")

# A vendor's own suite. test_checks.py runs it.
add_executable(vendor_suite vendor_suite.cc)
target_link_libraries(vendor_suite PRIVATE Deputy::conformance GTest::gtest)
set_target_properties(vendor_suite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

deputy_add_test(conformance_harness SOURCES aim_test.cc children_test.cc life_test.cc time_limit_test.cc
                LIBRARIES Deputy::conformance Deputy::reference)
