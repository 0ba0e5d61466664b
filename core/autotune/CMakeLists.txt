deputy_add_library(autotune SOURCES autotuner.cc search.cc timing.cc PUBLIC Deputy::accuracy)
