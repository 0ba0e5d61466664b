// What a command leaves behind: its files and its report.
#pragma once

#include "command.h"

namespace deputy::cli {

// These note the files that a command reads, so that no output can replace one. An empty path is passed over.
void protect_model(const std::string& path, OutputFiles& files);
void protect_inputs(const std::vector<std::string>& paths, OutputFiles& files);
void protect_data(const std::vector<std::string>& named_paths, OutputFiles& files);  // each is "[NAME=]PATH"
void protect_backend_files(const std::string& backend_list, OutputFiles& files);

// Reserves each path that is not empty.
Status reserve_outputs(const std::vector<std::string>& paths, OutputFiles& files);

// Puts the files in place and prints the report. If any of that fails or is interrupted, the files stay as they were.
Status deliver(OutputFiles& files, Outcome& outcome, int descriptor);

}  // namespace deputy::cli
