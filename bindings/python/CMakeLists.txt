find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(deputy_python NB_DOMAIN deputy NB_SUPPRESS_WARNINGS
                    buffers.cc descriptions.cc engine.cc module.cc quantizer.cc registerers.cc saving.cc waiting.cc)
target_link_libraries(deputy_python PRIVATE deputy_c_api Deputy::report Deputy::tflite_api)
# As the C library does, it exports what opaque delegates import, and keeps its own calls to itself.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(deputy_python PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions)
set_target_properties(deputy_python PROPERTIES OUTPUT_NAME _native LINK_DEPENDS ${exports})
get_directory_property(targets BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM targets deputy_python)
set_target_properties(${targets} PROPERTIES UNITY_BUILD OFF)  # nanobind's own
target_compile_options(${targets} PRIVATE -w)

# The package is laid out as an installation is, so the module and the command find the plugins as they always do.
set(package COMPONENT python EXCLUDE_FROM_ALL)
get_property(plugins GLOBAL PROPERTY DEPUTY_PRODUCT_PLUGINS)
install(DIRECTORY deputy DESTINATION . ${package} PATTERN __pycache__ EXCLUDE)
# Few systems have libzip, so the package has a copy, with its licence.
file(REAL_PATH ${LIBZIP_LIBRARY} libzip)
string(REGEX MATCH "libzip\\.so\\.[0-9]+" libzip_soname ${libzip})
if(libzip_soname)
  string(REPLACE ".so." "" libzip_package ${libzip_soname})
  install(FILES ${libzip} DESTINATION deputy/lib RENAME ${libzip_soname} ${package})
  install(FILES /usr/share/doc/${libzip_package}/copyright DESTINATION deputy/lib RENAME libzip.copyright
          OPTIONAL ${package})
endif()
set_target_properties(deputy PROPERTIES INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(deputy_python PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS deputy DESTINATION deputy/bin ${package})
install(TARGETS deputy_python DESTINATION deputy/lib ${package})
install(TARGETS ${plugins} DESTINATION deputy/lib/deputy ${package})
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/c/ DESTINATION deputy/include ${package})
install(FILES deputy_resolver.h DESTINATION deputy/include ${package})
install(FILES ${PROJECT_SOURCE_DIR}/core/abi/plugin.h ${PROJECT_SOURCE_DIR}/core/abi/host_extensions.h
        DESTINATION deputy/include/deputy/abi ${package})

add_custom_target(python_package DEPENDS deputy deputy_python ${plugins})
