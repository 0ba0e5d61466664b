# Cross-compiles for 64-bit Arm Linux with Debian's g++-aarch64-linux-gnu. The target's farmhash, libzip, stb and zlib
# must be installed, or unpacked under CMAKE_PREFIX_PATH, as `./dev cross` does.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)  # notes on how GCC passed pairs before version 10
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

# Of the other packages only headers and flatc are used, so the host's serve.
cmake_host_system_information(RESULT host_processor QUERY OS_PLATFORM)
list(APPEND CMAKE_PREFIX_PATH /usr/lib/${host_processor}-linux-gnu/cmake)

# The libraries that libzip needs lie beside it. The cross linker does not look there, and the loader does so only for
# an RPATH, not for a RUNPATH.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--allow-shlib-undefined,--disable-new-dtags")

set(ZLIB_USE_STATIC_LIBS ON)
set(DEPUTY_GPU OFF CACHE BOOL "")
