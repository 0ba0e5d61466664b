# Each file of html/web becomes a constant in web.h: graph.js is graph_js.
set(constants "")
foreach(file page.html page.css conform.js diff.js dom.js explorer.js graph.js layout.js network.js panels.js plan.js
             quantize.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/web/${file})
  file(READ html/web/${file} text)
  string(MAKE_C_IDENTIFIER ${file} name)
  string(APPEND constants "constexpr std::string_view ${name} = R\"web(${text})web\";\n")
endforeach()
file(CONFIGURE OUTPUT generated/web.h @ONLY
  CONTENT "#pragma once\n#include <string_view>\nnamespace deputy::report::web {\n@constants@}\n")

deputy_add_library(report
  SOURCES
    text/backends.cc text/bench.cc text/checks.cc text/diff.cc text/plan.cc text/quantization.cc text/run.cc text/table.cc
    text/words.cc json.cc scores.cc html/page.cc
    matrix/csv.cc matrix/limits.cc matrix/markdown.cc matrix/matrix.cc
  PUBLIC Deputy::bench Deputy::conformance Deputy::quantize
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(deputy_report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
