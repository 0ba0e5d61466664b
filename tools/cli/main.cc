#include <cstdio>

#include "command_line.h"
#include "deputy/base/guard.h"
#include "deputy/base/log.h"
#include "deputy/data/text.h"
#include "deputy/platform/standard_streams.h"
#include "outputs.h"

namespace deputy::cli {
namespace {

constexpr int kFoundDifference = 1;
constexpr int kBadUsageOrInput = 2;

Result<OutputFiles> check_and_reserve(const CommandLine& line) {
  OutputFiles files;
  if (!line.command) return files;
  DEPUTY_TRY(line.command->check());
  protect_inputs(line.libraries, files);
  DEPUTY_TRY(line.command->reserve_files(files));
  DEPUTY_REQUIRE(!line.command->json || !files.writes_to(kStandardOutput),
                 "standard output can take the JSON or a file, but not both");
  return files;
}

Result<Outcome> execute(const CommandLine& line, OutputFiles& files) {
  if (!line.command) return Outcome{line.help};
  Registry registry;
  for (const std::string& path : line.libraries) DEPUTY_TRY(Registry::load_library(path));
  for (const std::string& symbol : line.registerers) DEPUTY_TRY(registry.add_registerer_by_name(symbol));
  return line.command->run(registry, files);
}

Status run_command_line(int count, const char* const* words, int& exit_status) {
  const CommandLine line = DEPUTY_TRY(parse_command_line(count, words));
  OutputFiles files = DEPUTY_TRY(check_and_reserve(line));
  int output = files.writes_to(kStandardOutput) ? kStandardError : kStandardOutput;
  if (line.command && line.command->json && !line.command->uses_standard_output())
    output = DEPUTY_TRY(reserve_standard_output().within("cannot write to standard output"));
  Outcome outcome = DEPUTY_TRY(execute(line, files));
  std::fflush(stdout);  // what a plugin has printed comes first
  DEPUTY_TRY(deliver(files, outcome, output));
  exit_status = outcome.found_difference ? kFoundDifference : 0;
  return {};
}

}  // namespace
}  // namespace deputy::cli

int main(int count, char** words) {
  int exit_status = 0;
  const deputy::Status status =
      deputy::guarded([&] { return deputy::cli::run_command_line(count, words, exit_status); });
  if (status.ok()) return exit_status;
  deputy::log_line(deputy::data::printable(status.error().message()));
  return deputy::cli::kBadUsageOrInput;
}
