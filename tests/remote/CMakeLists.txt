add_executable(erratic_worker erratic_worker.cc)
target_link_libraries(erratic_worker PRIVATE Deputy::reference Deputy::serve)
target_compile_options(erratic_worker PRIVATE -O0)
set_target_properties(erratic_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

deputy_add_test(worker SOURCES isolation_test.cc protocol_test.cc workers.cc LIBRARIES Deputy::serve)
add_dependencies(worker_test erratic_worker)
target_compile_definitions(worker_test PRIVATE ERRATIC_WORKER="$<TARGET_FILE:erratic_worker>")
