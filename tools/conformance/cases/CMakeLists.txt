deputy_add_library(cases
  SOURCES
    binary.cc blocks.cc catalog.cc conversion.cc convolution.cc indexing.cc layers.cc life.cc matmul.cc movement.cc
    patterns.cc pooling.cc random_graph.cc recurrent.cc reduction.cc case_builder.cc unary.cc values.cc
    aimed_graph.cc broadcasts.cc far_values.cc operators.cc thin_shapes.cc
    rewrites/constants.cc rewrites/merges.cc rewrites/pairs.cc rewrites/placements.cc rewrites/twins.cc
    large/audio.cc large/dimensions.cc large/network.cc large/partitions.cc large/sums.cc large/transformers.cc
    large/vision.cc
  PUBLIC Deputy::data
  PRIVATE Deputy::format Deputy::ops)
# Contracted arithmetic would make the cases differ between processors.
target_compile_options(deputy_cases PRIVATE -O1 -ffp-contract=off)
# It brings every operator's name into the namespace.
set_source_files_properties(patterns.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
