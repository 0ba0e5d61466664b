deputy_add_test(autotune SOURCES auto_test.cc LIBRARIES Deputy::autotune Deputy::reference)

deputy_add_plugin(uneven SOURCES uneven.cc LIBRARIES Deputy::reference OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
