# deputy_add_plugin(NAME SOURCES file... [LIBRARIES target...] [OUTPUT_DIRECTORY folder])
#
# Builds libdeputy_NAME.so over the SDK. It exports the entry points of a Deputy plugin and of a TFLite external
# delegate, and nothing else, so that its copy of the SDK cannot meet the host's.
function(deputy_add_plugin name)
  cmake_parse_arguments(ARG "" "OUTPUT_DIRECTORY" "SOURCES;LIBRARIES" ${ARGN})
  if(NOT ARG_OUTPUT_DIRECTORY)
    set(ARG_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/deputy)
  endif()
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  add_library(deputy_plugin_${name} MODULE ${ARG_SOURCES})
  target_link_libraries(deputy_plugin_${name} PRIVATE Deputy::sdk Deputy::plugin_entry ${ARG_LIBRARIES})
  target_link_options(deputy_plugin_${name} PRIVATE LINKER:--version-script=${exports})
  target_link_options(deputy_plugin_${name} PRIVATE LINKER:-z,nodelete)  # its threads may outlive a dlclose
  set_target_properties(deputy_plugin_${name} PROPERTIES
    OUTPUT_NAME deputy_${name} LIBRARY_OUTPUT_DIRECTORY ${ARG_OUTPUT_DIRECTORY} LINK_DEPENDS ${exports})
endfunction()
