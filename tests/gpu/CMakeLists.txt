deputy_add_test(gpu SOURCES cache_test.cc lowering_test.cc LIBRARIES Deputy::gpu)

# These run the plugins on whichever device they choose. Without a GPU, that is lavapipe and PoCL.
find_package(Vulkan)
find_package(OpenCL)
if(NOT Vulkan_FOUND OR NOT OpenCL_FOUND)
  return()
endif()

# It stands between a plugin and its loader, in this program or through LD_PRELOAD.
add_library(meddler SHARED meddler.cc)
target_link_libraries(meddler PRIVATE Vulkan::Headers ${CMAKE_DL_LIBS})
target_include_directories(meddler SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
set_target_properties(meddler PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests CXX_VISIBILITY_PRESET default)

deputy_add_test(drivers SOURCES applications.cc drivers_test.cc locality_test.cc
                        ../tools/conformance/cases/locality.cc
                LIBRARIES meddler Deputy::c Deputy::cases Vulkan::Vulkan OpenCL::OpenCL)
target_compile_definitions(drivers_test PRIVATE PRODUCT_PLUGINS="${PROJECT_BINARY_DIR}/lib/deputy")
add_dependencies(drivers_test deputy_plugin_vulkan deputy_plugin_opencl)
