# deputy_add_absent_plugin(NAME WHAT_IS_MISSING)
function(deputy_add_absent_plugin name missing)
  message(STATUS "The ${name} backend needs ${missing}")
  deputy_add_product_plugin(${name} SOURCES ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/absent.cc)
  target_compile_definitions(deputy_plugin_${name} PRIVATE DEPUTY_ABSENT="${name}" DEPUTY_MISSING="${missing}")
endfunction()

# deputy_translate_kernels(OUTPUT_VARIABLE PRELUDE command...)
#
# Runs the command on the prelude for each kernel, with -I, -D and -o as a C compiler takes them. Gives a source file
# that has the results, as `Bytes code_of(Kernel)` in the namespace of the current folder.
function(deputy_translate_kernels source prelude)
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernels)
  file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS ${folder}/*.kernel)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/list.inc)
  file(STRINGS ${folder}/list.inc entries REGEX "^DEPUTY_KERNEL")
  foreach(entry ${entries})
    string(REGEX MATCH "\\((.+), (.+)\\)" ignored ${entry})
    set(own ${CMAKE_CURRENT_BINARY_DIR}/${CMAKE_MATCH_1})
    set(options -I${folder} -I${own} -DENTRY=deputy_${CMAKE_MATCH_1} -DPARAMETERS=${CMAKE_MATCH_2})
    file(CONFIGURE OUTPUT ${own}/kernel.h CONTENT "#include \"${CMAKE_MATCH_1}.kernel\"\n")
    add_custom_command(OUTPUT ${own}/code DEPENDS ${prelude} ${kernel_files}
      COMMAND ${ARGN} ${options} ${CMAKE_CURRENT_SOURCE_DIR}/${prelude} -o ${own}/code)
    list(APPEND codes ${own}/code)
  endforeach()
  get_filename_component(namespace ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  set(embed ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Embed.cmake)
  add_custom_command(OUTPUT code.cc DEPENDS ${codes} ${embed} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNAMESPACE=${namespace} "-DFILES=${codes}" -DOUTPUT=code.cc -P ${embed})
  set(${source} ${CMAKE_CURRENT_BINARY_DIR}/code.cc PARENT_SCOPE)
endfunction()

deputy_add_library(gpu
  SOURCES
    backend.cc cache.cc driver_process.cc fusion.cc launches.cc memory.cc program.cc step.cc
    lowering/copies.cc lowering/elementwise.cc lowering/encoding.cc lowering/image.cc lowering/indexing.cc
    lowering/layers.cc lowering/post_ops.cc lowering/lowering.cc lowering/movement.cc lowering/reduction.cc
    lowering/tiling.cc lowering/weights.cc
  PUBLIC Deputy::sdk)
target_compile_options(deputy_gpu PRIVATE -O1)  # it runs once for a model, but for the packing of weights
set_source_files_properties(lowering/weights.cc PROPERTIES COMPILE_OPTIONS -O2)
