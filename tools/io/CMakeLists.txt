find_package(ZLIB REQUIRED)
find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
find_library(STB_LIBRARY NAMES libstb.a stb REQUIRED)

deputy_add_library(io
  SOURCES exif.cc image.cc labels.cc npy.cc npz.cc resample.cc rows.cc text.cc zip.cc
  PUBLIC Deputy::graph
  PRIVATE ZLIB::ZLIB ${STB_LIBRARY})
target_include_directories(deputy_io SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_compile_definitions(deputy_io PRIVATE ZLIB_CONST)
