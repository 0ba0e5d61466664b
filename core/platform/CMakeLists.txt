find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

deputy_add_library(platform
  SOURCES disk_cache.cc exit_guard.cc fork.cc mapped_file.cc memory.cc output_file.cc quota.cc thread_pool.cc
  PUBLIC Deputy::base Threads::Threads)
target_include_directories(deputy_platform SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
