add_executable(erratic_worker erratic_worker.cc)
target_link_libraries(erratic_worker PRIVATE Deputy::reference Deputy::registry)
target_compile_options(erratic_worker PRIVATE -O0)
set_target_properties(erratic_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

deputy_add_test(remote SOURCES isolation_test.cc protocol_test.cc workers.cc LIBRARIES Deputy::remote)
add_dependencies(remote_test erratic_worker model_copier)
target_compile_definitions(remote_test PRIVATE
  ERRATIC_WORKER="$<TARGET_FILE:erratic_worker>" MODEL_COPIER="$<TARGET_FILE:model_copier>")
