add_subdirectory(common)
add_subdirectory(vulkan)
add_subdirectory(opencl)
