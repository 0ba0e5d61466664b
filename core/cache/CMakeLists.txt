find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

deputy_add_library(cache SOURCES disk_cache.cc PUBLIC Deputy::base)
target_include_directories(deputy_cache SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
