deputy_add_test(quantize
  SOURCES budget_test.cc calibrator_test.cc collapse_test.cc damage_test.cc flags_test.cc networks.cc shadow_test.cc
          specs_test.cc statistics_test.cc trained_test.cc
  LIBRARIES Deputy::quantize Deputy::sdk Deputy::cases fuzz_harness)

add_executable(save_cases save_cases.cc)
target_link_libraries(save_cases PRIVATE Deputy::conformance)
set_target_properties(save_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
