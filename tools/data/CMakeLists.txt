find_package(FlatBuffers REQUIRED)
find_package(ZLIB REQUIRED)
find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
find_path(LIBZIP_INCLUDE_DIR zipconf.h REQUIRED)
find_library(STB_LIBRARY NAMES libstb.a stb REQUIRED)
# Debian 12's minizip would be smaller, but it cannot read the zip64 fields of an archive over 2 GiB.
find_library(LIBZIP_LIBRARY zip REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${generated}/metadata_generated.h
  COMMAND flatbuffers::flatc --cpp --cpp-std c++17 -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/metadata.fbs
  DEPENDS metadata.fbs)

deputy_add_library(data
  SOURCES
    # File formats.
    exif.cc image.cc labels.cc npy.cc npz.cc resample.cc rows.cc text.cc text_proto.cc zip.cc
    # Values for a model's inputs.
    limit_checker.cc feed.cc inputs.cc metadata.cc picture.cc pixel_range.cc seeded.cc signature.cc slot.cc
    ${generated}/metadata_generated.h
  PUBLIC Deputy::runtime
  PRIVATE ${LIBZIP_LIBRARY} ZLIB::ZLIB ${STB_LIBRARY})

get_target_property(flatbuffers_headers flatbuffers::flatbuffers INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(deputy_data SYSTEM PRIVATE ${generated} ${flatbuffers_headers}
                           ${LIBZIP_INCLUDE_DIR} ${STB_INCLUDE_DIR})
target_compile_definitions(deputy_data PRIVATE ZLIB_CONST)
