find_package(FlatBuffers REQUIRED)

deputy_add_library(ops
  SOURCES
    audio.cc binary.cc blocks.cc builder.cc catalog.cc control.cc conversion.cc convolution.cc custom_options.cc
    detection.cc embedding.cc expansion.cc features.cc generation.cc indexing.cc layout.cc lstm.cc matmul.cc normalization.cc
    operands.cc pooling.cc random.cc ranking.cc recurrence.cc reduce_window.cc reduction.cc reshape.cc resize.cc
    rnn.cc rotation.cc scatter.cc segment.cc select.cc slicing.cc spectral.cc traits.cc unary.cc volume.cc
    weights.cc window.cc work.cc
  PUBLIC Deputy::graph)

# FlexBuffers from its headers alone: Debian's static library cannot go into a shared object, and only its locale for
# parsing numbers from text would be used.
get_target_property(flatbuffers_headers flatbuffers::flatbuffers INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(deputy_ops SYSTEM PRIVATE ${flatbuffers_headers})
target_compile_definitions(deputy_ops PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
