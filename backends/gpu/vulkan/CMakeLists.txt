find_package(Vulkan)
find_program(GLSLANG_VALIDATOR glslangValidator)
if(NOT Vulkan_FOUND OR NOT GLSLANG_VALIDATOR)
  deputy_add_absent_plugin(vulkan "the Vulkan headers and loader, and glslangValidator")
  return()
endif()

deputy_translate_kernels(code prelude.glsl ${GLSLANG_VALIDATOR} --quiet --target-env vulkan1.1 -S comp -g0)
deputy_add_product_plugin(vulkan SOURCES context.cc instance.cc memory.cc pipelines.cc plugin.cc recording.cc ${code}
                  LIBRARIES Deputy::gpu Vulkan::Vulkan)
