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
    # exit() would destroy such a static under the other threads; see base/immortal.h.
    target_compile_options(deputy_${name} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wexit-time-destructors>)
    target_link_libraries(deputy_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  else()
    add_library(deputy_${name} INTERFACE)
    target_include_directories(deputy_${name} INTERFACE ${include_root})
  endif()
  add_library(Deputy::${name} ALIAS deputy_${name})
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/Plugin.cmake)

# As deputy_add_plugin(), for one that is installed with Deputy.
function(deputy_add_product_plugin name)
  deputy_add_plugin(${name} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY DEPUTY_PRODUCT_PLUGINS deputy_plugin_${name})
endfunction()
