find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/encodedstream.h REQUIRED)

deputy_add_library(platform
  SOURCES child_process.cc descriptor.cc disk_cache.cc exit_guard.cc fork.cc guarded_pages.cc held_signals.cc
          mapped_file.cc memory.cc output_file.cc process_memory.cc process_resources.cc processor.cc quota.cc
          shared_library.cc shared_memory.cc standard_streams.cc stream.cc text_file.cc thread_handles.cc thread_pool.cc
  PUBLIC Deputy::base Threads::Threads
  PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(deputy_platform SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
