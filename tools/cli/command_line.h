// Finds the command that the words name, and lets it parse the rest.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "command.h"

namespace deputy::cli {

struct CommandLine {
  std::unique_ptr<Command> command;  // null after --help or --version
  std::string help;                  // the text that one of those asked for
  std::vector<std::string> libraries;
  std::vector<std::string> registerers;
};

Result<CommandLine> parse_command_line(int count, const char* const* words);

}  // namespace deputy::cli
