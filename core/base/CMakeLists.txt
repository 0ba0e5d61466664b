find_package(fmt REQUIRED)

deputy_add_library(base SOURCES arena_planner.cc format.cc log.cc PUBLIC Deputy::abi)

# format.cc holds the one copy of {fmt}'s code, so that plugins need no libfmt at run time.
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(deputy_base SYSTEM PUBLIC ${fmt_headers})
target_compile_definitions(deputy_base PUBLIC DEPUTY_VERSION="${PROJECT_VERSION}")
