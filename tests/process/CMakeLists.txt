# Forks, exits and unloading. tests/python/test_fork.py and tests/tools/test_exit.py use the plugin and the program.
find_package(Threads REQUIRED)

deputy_add_test(process SOURCES child_process_test.cc fork_test.cc)

deputy_add_plugin(driven SOURCES driven.cc LIBRARIES Deputy::reference OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(leaver leaver.cc)
target_link_libraries(leaver PRIVATE deputy_tflite_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(leaver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
