# Benchmarks, not tests: ./dev scaling runs them.
foreach(name planning state)
  add_executable(${name}_benchmark ${name}.cc)
  target_link_libraries(${name}_benchmark PRIVATE Deputy::registry Deputy::ops)
  set_target_properties(${name}_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()
