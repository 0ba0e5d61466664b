deputy_add_library(verify
  SOURCES children.cc diff.cc fence.cc fenced_memory.cc judge.cc noisy_oracle.cc recording.cc reproducer.cc
          subject.cc
  PUBLIC Deputy::inputs Deputy::referee Deputy::registry
  PRIVATE deputy_options Deputy::reference)
