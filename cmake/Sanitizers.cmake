# A build with -DDEPUTY_SANITIZE=LIST. Assertions are on, ours and the standard library's, and any finding is fatal.

# Optimizing checked code takes three times as long as not to, which the tests do not win back. A fuzzer does.
option(DEPUTY_FUZZ "With Clang and AddressSanitizer: build for libFuzzer" OFF)
if(DEPUTY_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE -O1)
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
else()
  set(CMAKE_CXX_FLAGS_RELEASE -O0)
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-fsanitize=${DEPUTY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
add_link_options(-fsanitize=${DEPUTY_SANITIZE})

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  return()
endif()

add_link_options(-fuse-ld=gold)
add_compile_options(-Wno-pass-failed)  # a loop with checks in it cannot be vectorized

# AddressSanitizer covers the first, which nearly doubles the time to compile. The others compare types by the address
# of their descriptions, of which every plugin has its own.
add_compile_options(-fno-sanitize=object-size,function,vptr)

if(DEPUTY_SANITIZE MATCHES address)
  # As with GCC, programs, libraries and plugins link to one shared runtime, and so have no undefined symbols.
  # ThreadSanitizer's shared runtime crashes in Clang 14, so that one stays static.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} --print-runtime-dir
                  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_link_options(-shared-libsan LINKER:-rpath,${runtime})
endif()
