deputy_add_test(cpu
  SOURCES
    cases.cc convolution_test.cc dynamic_test.cc elementwise_test.cc exact_test.cc fusion_test.cc in_place_test.cc
    indexing_test.cc integers_test.cc layout_test.cc matmul_test.cc recurrent_test.cc reduction_test.cc
    sharing_test.cc winograd_test.cc)
