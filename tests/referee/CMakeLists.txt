deputy_add_test(referee SOURCES auto_test.cc bounds_test.cc verify_test.cc LIBRARIES Deputy::referee Deputy::reference)

deputy_add_plugin(uneven SOURCES uneven.cc LIBRARIES Deputy::reference OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
