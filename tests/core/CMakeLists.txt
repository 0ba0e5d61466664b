find_package(rapidcheck REQUIRED)

deputy_add_test(core
  SOURCES aliasing_property_test.cc aliasing_test.cc base_test.cc bindings_test.cc control_flow_test.cc delegate_test.cc
          fallback_test.cc inlining_test.cc interpreter_test.cc late_compile_test.cc limits_test.cc placement_test.cc property_test.cc resources_test.cc
  LIBRARIES rapidcheck)

# It replaces the allocator, so it is a program of its own; and a sanitizer has replaced it already.
if(NOT DEPUTY_SANITIZE)
  deputy_add_test(allocation SOURCES allocation_test.cc)
  add_dependencies(allocation_test deputy_plugin_example)
endif()
