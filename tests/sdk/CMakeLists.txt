deputy_add_test(sdk SOURCES lowering_test.cc small_backend_test.cc)
