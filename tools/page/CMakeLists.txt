# Each file of web/ becomes a constant in web.h: graph.js is graph_js.
set(constants "")
foreach(file page.html page.css conform.js diff.js dom.js explorer.js graph.js layout.js network.js panels.js plan.js
             quantize.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS web/${file})
  file(READ web/${file} text)
  string(MAKE_C_IDENTIFIER ${file} name)
  string(APPEND constants "constexpr std::string_view ${name} = R\"web(${text})web\";\n")
endforeach()
file(CONFIGURE OUTPUT generated/web.h @ONLY
  CONTENT "#pragma once\n#include <string_view>\nnamespace deputy::page::web {\n@constants@}\n")

deputy_add_library(page SOURCES page.cc)
target_include_directories(deputy_page SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
