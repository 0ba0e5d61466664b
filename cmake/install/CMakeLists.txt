# The installed tree. Its layout is fixed and its files name no absolute path, so it can be moved.

# The build's many libraries are no interface, so they are installed as one.
get_property(kernels GLOBAL PROPERTY DEPUTY_CPU_KERNELS)
add_library(deputy_archive STATIC)
foreach(part base platform graph ops format runtime accuracy autotune sdk tflite reference cpu ${kernels} options registry delegate
             delegate_entry data cases conformance drivers quantize)
  target_sources(deputy_archive PRIVATE $<TARGET_OBJECTS:deputy_${part}>)
endforeach()
if(DEPUTY_REMOTE)
  target_sources(deputy_archive PRIVATE $<TARGET_OBJECTS:deputy_remote>)
endif()
add_library(deputy_api_archive STATIC $<TARGET_OBJECTS:deputy_tflite_api>)
set_target_properties(deputy_archive PROPERTIES OUTPUT_NAME deputy LINKER_LANGUAGE CXX)
set_target_properties(deputy_api_archive PROPERTIES OUTPUT_NAME deputy_tflite_api LINKER_LANGUAGE CXX)

get_property(plugins GLOBAL PROPERTY DEPUTY_PRODUCT_PLUGINS)
install(TARGETS deputy DESTINATION bin)
install(TARGETS deputy_archive deputy_api_archive tensorflowlite_c DESTINATION lib)
install(TARGETS ${plugins} DESTINATION lib/deputy)

# Installs headers, each given as LIBRARY/FILE, and those that they include. `./dev docs` reads this component.
function(deputy_install_headers)
  set(wanted ${ARGN})
  while(wanted)
    list(POP_FRONT wanted header)
    if(header IN_LIST done)
      continue()
    endif()
    list(APPEND done ${header})
    string(REGEX MATCH "^[^/]+" library ${header})
    file(REAL_PATH ${PROJECT_BINARY_DIR}/include/${library}/deputy/${header} path)
    get_filename_component(folder ${header} DIRECTORY)
    install(FILES ${path} DESTINATION include/deputy/${folder} COMPONENT headers)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(STRINGS ${path} included REGEX "^#include \"deputy/")
    list(TRANSFORM included REPLACE "^#include \"deputy/([^\"]+)\".*" "\\1")
    list(APPEND wanted ${included})
  endwhile()
endfunction()

file(GLOB values CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/core
     ${PROJECT_SOURCE_DIR}/core/graph/*.h ${PROJECT_SOURCE_DIR}/core/ops/*.h)
file(GLOB lowering CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/plugins ${PROJECT_SOURCE_DIR}/plugins/sdk/lowering/*.h)
deputy_install_headers(${values} ${lowering}
                       platform/mapped_file.h format/writer.h registry/deputy.h sdk/backend.h sdk/operator.h sdk/sequence.h
                       conformance/gtest.h drivers/drivers.h drivers/generate.h drivers/replay.h drivers/spec.h
                       quantize/calibrator.h quantize/flags.h quantize/ranges.h quantize/shadow.h)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/c/ DESTINATION include COMPONENT headers)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(DeputyConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
foreach(file DeputyConfig.cmake deputy.pc deputy-c.pc)
  configure_file(${file}.in ${file} @ONLY)
endforeach()
set(made ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${made}/DeputyConfig.cmake ${made}/DeputyConfigVersion.cmake ../Plugin.cmake ../plugin.map
        DESTINATION lib/cmake/Deputy)
install(FILES ${made}/deputy.pc ${made}/deputy-c.pc DESTINATION lib/pkgconfig)
install(FILES ${PROJECT_SOURCE_DIR}/plugins/examples/example.cc DESTINATION share/deputy)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/deputy RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME deputy)
set(CPACK_PACKAGE_CONTACT "The Deputy project")
set(CPACK_PACKAGE_DESCRIPTION "The deputy command, TFLite's C API, the backends, and the SDK for C++.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libfarmhash-dev, libfmt-dev, libstb-dev, libzip-dev, zlib1g-dev")  # for the SDK
include(CPack)
