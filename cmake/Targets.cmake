# deputy_add_library(NAME [SOURCES file...] [PUBLIC target...] [PRIVATE target...])
#
# Makes the current folder the target Deputy::NAME, with its headers at "deputy/NAME/...". That path exists only for
# targets that link it, so an include that goes against the layering does not compile.
function(deputy_add_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root}/deputy)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/deputy/${name} SYMBOLIC)
  if(ARG_SOURCES)
    add_library(deputy_${name} STATIC ${ARG_SOURCES})
    target_include_directories(deputy_${name} PUBLIC ${include_root})
    target_compile_features(deputy_${name} PUBLIC cxx_std_20)
    target_link_libraries(deputy_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  else()
    add_library(deputy_${name} INTERFACE)
    target_include_directories(deputy_${name} INTERFACE ${include_root})
  endif()
  add_library(Deputy::${name} ALIAS deputy_${name})
endfunction()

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
  target_link_libraries(deputy_plugin_${name} PRIVATE Deputy::sdk deputy_delegate_entry ${ARG_LIBRARIES})
  target_link_options(deputy_plugin_${name} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(deputy_plugin_${name} PROPERTIES
    OUTPUT_NAME deputy_${name} LIBRARY_OUTPUT_DIRECTORY ${ARG_OUTPUT_DIRECTORY} LINK_DEPENDS ${exports})
endfunction()
