add_library(samples OBJECT
  samples.cc samples_features.cc samples_layers.cc samples_math.cc samples_movement.cc samples_recurrent.cc)
target_link_libraries(samples PUBLIC Deputy::testing)
target_compile_options(samples PRIVATE -O0)

deputy_add_test(ops
  SOURCES definitions_test.cc fixed_point_test.cc kernels_test.cc overflow_test.cc samples_test.cc
          ../support/counting_new.cc
  LIBRARIES Deputy::reference samples)

if(DEPUTY_SANITIZE)  # the table only runs the samples again
  return()
endif()
add_executable(operator_table table/forms.cc table/operator_table.cc)
target_link_libraries(operator_table PRIVATE Deputy::format samples)
target_compile_options(operator_table PRIVATE -O0)
set_target_properties(operator_table PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME ops.OperatorTable.IsCurrent COMMAND operator_table --check ${PROJECT_SOURCE_DIR}/docs/operators.md)
