# Linked statically, so that the library needs nothing more where it runs.
find_library(FARMHASH_LIBRARY libfarmhash.a REQUIRED)

deputy_add_library(reference
  SOURCES
    audio.cc backend.cc binary.cc bitwise.cc comparison.cc conversion.cc convolution.cc curves.cc detection.cc
    elements.cc embedding.cc expansion.cc features.cc fft.cc fixed_point.cc indexing.cc kernel.cc layout.cc lstm.cc
    lstm_basic.cc lstm_bytes.cc lstm_integer.cc matmul.cc moving.cc normalization.cc pooling.cc products.cc
    quantization.cc random.cc ranking.cc recurrence.cc reduce_window.cc reduction.cc resize.cc rnn.cc rotation.cc
    scatter.cc segment.cc select.cc softmax.cc spectral.cc unary.cc view.cc volume.cc weights.cc
  PUBLIC Deputy::sdk
  PRIVATE ${FARMHASH_LIBRARY})

# Integer overflow wraps, whatever values a model brings. No fused multiply-add, so that floats round alike on every
# processor. `omp simd` marks the loops that may be reordered, and needs no OpenMP runtime.
target_compile_options(deputy_reference PRIVATE -fwrapv -ffp-contract=off -fopenmp-simd)
if(DEPUTY_SANITIZE)  # the tests spend most of their time in these
  set_source_files_properties(convolution.cc matmul.cc products.cc PROPERTIES COMPILE_OPTIONS -O1)
endif()
