deputy_add_library(registry
  SOURCES automatic.cc deputy.cc launcher.cc loader.cc registry.cc remote.cc
  PUBLIC Deputy::format Deputy::runtime
  PRIVATE deputy_options Deputy::cpu Deputy::referee Deputy::reference Deputy::tflite Deputy::worker)

# Every plugin parses options too, and its build should not wait for the built-in backends.
add_library(deputy_options STATIC backend_list.cc options.cc)
target_include_directories(deputy_options PUBLIC ${PROJECT_BINARY_DIR}/include/registry)
target_link_libraries(deputy_options PUBLIC Deputy::runtime)
