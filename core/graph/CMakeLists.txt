deputy_add_library(graph
  SOURCES array.cc check.cc element_type.cc graph.cc numbers.cc op_code.cc shape.cc sparsity.cc strings.cc
  PUBLIC Deputy::platform)
