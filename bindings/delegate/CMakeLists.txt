deputy_add_library(delegate
  SOURCES buffer_handles.cc delegate.cc host_graph.cc partition_runner.cc
  PUBLIC deputy_options deputy_tflite_headers
  PRIVATE Deputy::reference Deputy::tflite)

# The entry points that deputy_add_plugin() gives every plugin.
add_library(deputy_delegate_entry OBJECT entry.cc)
add_library(Deputy::plugin_entry ALIAS deputy_delegate_entry)
target_link_libraries(deputy_delegate_entry PUBLIC Deputy::delegate)
