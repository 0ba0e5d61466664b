find_package(OpenCL)
if(NOT OpenCL_FOUND)
  deputy_add_absent_plugin(opencl "the OpenCL headers and loader")
  return()
endif()

deputy_translate_kernels(code prelude.cl ${CMAKE_C_COMPILER} -E -P -undef -x c)
deputy_add_product_plugin(opencl SOURCES context.cc platform.cc plugin.cc recording.cc ${code}
                  LIBRARIES Deputy::gpu OpenCL::OpenCL)
