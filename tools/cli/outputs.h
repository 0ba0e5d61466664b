// What a command leaves behind: its files and its report.
#pragma once

#include "commands.h"

namespace deputy::cli {

// Every file that the arguments name to be written, so that no work is spent on what has nowhere to go. None may be a
// file that the command reads.
Result<OutputFiles> reserve_outputs(const Arguments& arguments);

// Puts the files in place and prints the report. If any of that fails or is interrupted, the files stay as they were.
Status deliver(OutputFiles& files, Outcome& outcome, int descriptor);

// The name under which `diff` saves a culprit: case.tflite, then case.2.tflite and so on.
std::string reproducer_path(const std::string& first, size_t number);

}  // namespace deputy::cli
