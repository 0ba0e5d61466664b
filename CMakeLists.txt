cmake_minimum_required(VERSION 3.22)
project(Deputy VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "A runtime for .tflite models in which every backend is a plugin")

option(DEPUTY_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DEPUTY_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)
option(DEPUTY_GPU "Build the Vulkan and OpenCL plugins" ON)
set(DEPUTY_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
set(DEPUTY_ONLY_ISA "" CACHE STRING "For a quicker build that runs on fewer processors: cpu's one instruction set")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)

# Each folder depends only on those above it.
add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(backends)
add_subdirectory(registry)
add_subdirectory(tools)
add_subdirectory(bindings/delegate)
add_subdirectory(bindings/c)

if(DEPUTY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
