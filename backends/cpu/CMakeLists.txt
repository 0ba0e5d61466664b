find_package(hwy REQUIRED)

deputy_add_library(cpu
  SOURCES
    backend.cc dynamic.cc fusion.cc isa.cc program.cc step.cc
    lowering/convolution.cc lowering/elementwise.cc lowering/exact.cc lowering/image.cc lowering/indexing.cc
    lowering/joined.cc lowering/layer.cc lowering/lowering.cc lowering/matmul.cc lowering/movement.cc
    lowering/recurrent.cc lowering/reduction.cc
    steps/block.cc steps/convolution.cc steps/copy.cc steps/depthwise.cc steps/embedding.cc steps/epilogue.cc
    steps/exact_softmax.cc steps/filter_energy.cc steps/fixed_factor.cc steps/image.cc steps/indexing.cc steps/lstm.cc
    steps/map.cc steps/matmul.cc steps/matrix.cc steps/rows.cc steps/shared_weights.cc steps/svdf.cc steps/top_k.cc
    steps/update.cc steps/weights.cc steps/winograd.cc
  PUBLIC Deputy::sdk)
target_compile_options(deputy_cpu PRIVATE -fopenmp-simd)

# Compiles the kernels, and any further files, for one of Highway's targets, into the namespace `isa`. Only Highway's
# headers are used.
function(deputy_add_kernels isa highway_target)
  if(DEPUTY_ONLY_ISA AND NOT isa STREQUAL DEPUTY_ONLY_ISA)
    return()
  endif()
  add_library(deputy_cpu_${isa} OBJECT
    kernels/depthwise.cc kernels/dots.cc kernels/exact.cc kernels/gemm.cc kernels/image.cc kernels/integers.cc
    kernels/map.cc kernels/movement.cc kernels/peak.cc kernels/recurrent.cc kernels/rows.cc kernels/table.cc
    kernels/winograd.cc ${ARGN})
  target_include_directories(deputy_cpu_${isa} PRIVATE ${PROJECT_BINARY_DIR}/include/cpu)
  target_include_directories(deputy_cpu_${isa} SYSTEM PRIVATE $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(deputy_cpu_${isa} PRIVATE
    DEPUTY_ISA=${isa} HWY_BASELINE_TARGETS=${highway_target} HWY_COMPILE_ONLY_STATIC
    HWY_DISABLE_PCLMUL_AES HWY_DISABLE_F16C)
  set_target_properties(deputy_cpu_${isa} PROPERTIES UNITY_BUILD OFF)  # they include little, and are tuned one by one
  # A multiply and an add fuse only where the source says so.
  target_compile_options(deputy_cpu_${isa} PRIVATE -O2 -ffp-contract=off -falign-loops=32)
  if(DEPUTY_SANITIZE)  # unrolled with a check on each access, one file takes minutes to compile
    target_compile_options(deputy_cpu_${isa} PRIVATE -O1 -DDEPUTY_UNROLL=)
  endif()
  target_sources(deputy_cpu PRIVATE $<TARGET_OBJECTS:deputy_cpu_${isa}>)
  set_property(GLOBAL APPEND PROPERTY DEPUTY_CPU_KERNELS cpu_${isa})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  deputy_add_kernels(avx512 HWY_AVX3 kernels/vnni.cc)
  deputy_add_kernels(avx2 HWY_AVX2)
  deputy_add_kernels(sse4 HWY_SSE4)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  deputy_add_kernels(neon HWY_NEON)
  # Highway's pragma asks for this, but GCC does not apply one to implicit constructors. No code but intrinsics that we
  # never call uses the extension.
  target_compile_options(deputy_cpu_neon PRIVATE -march=armv8-a+crypto)
endif()
if(DEPUTY_ONLY_ISA)
  set_source_files_properties(isa.cc PROPERTIES COMPILE_DEFINITIONS DEPUTY_ONLY_ISA=${DEPUTY_ONLY_ISA})
endif()

deputy_add_product_plugin(cpu SOURCES plugin.cc LIBRARIES Deputy::cpu)
