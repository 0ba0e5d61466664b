find_package(GTest REQUIRED)
include(GoogleTest)

# deputy_add_test(NAME SOURCES file... [LIBRARIES target...])
function(deputy_add_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE Deputy::testing GTest::gtest_main ${ARG_LIBRARIES})
  target_compile_options(${name}_test PRIVATE -O0)  # test code is slow to optimize and quick to run
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                       PROPERTIES TIMEOUT 600)
endfunction()

add_subdirectory(support)
add_subdirectory(core)
add_subdirectory(format)
add_subdirectory(ops)
add_subdirectory(registry)
add_subdirectory(cpu)
add_subdirectory(cases)
add_subdirectory(c_api)
add_subdirectory(tools)
add_subdirectory(scaling)
