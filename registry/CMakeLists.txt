deputy_add_library(registry
  SOURCES automatic.cc checks.cc deputy.cc launcher.cc loader.cc model_extension.cc registry.cc
  PUBLIC Deputy::format Deputy::runtime
  PRIVATE deputy_options Deputy::autotune Deputy::cpu Deputy::reference Deputy::tflite)

if(DEPUTY_REMOTE)
  target_sources(deputy_registry PRIVATE remote.cc)
  target_link_libraries(deputy_registry PRIVATE Deputy::remote)
  # It is an object of its own, so that a test can link no_remote.cc in its place.
  set_source_files_properties(remote.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  target_sources(deputy_registry PRIVATE no_remote.cc)
endif()

# Every plugin parses options too, and its build should not wait for the built-in backends.
add_library(deputy_options STATIC backend_list.cc options.cc)
target_include_directories(deputy_options PUBLIC ${PROJECT_BINARY_DIR}/include/registry)
target_link_libraries(deputy_options PUBLIC Deputy::runtime)
