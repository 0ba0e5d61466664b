# Geometry and checks that the fast backends share. The reference, which judges them, has its own.
deputy_add_library(common SOURCES sampling.cc PUBLIC Deputy::sdk)
