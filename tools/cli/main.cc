#include <cstdio>

#include "commands.h"
#include "deputy/base/guard.h"
#include "deputy/base/log.h"
#include "deputy/io/text.h"
#include "deputy/platform/standard_streams.h"
#include "outputs.h"

namespace deputy::cli {
namespace {

constexpr int kFoundDifference = 1;
constexpr int kBadUsageOrInput = 2;

Status run_command_line(int count, const char* const* words, int& exit_status) {
  const Arguments arguments = DEPUTY_TRY(parse_arguments(count, words));
  OutputFiles files = DEPUTY_TRY(reserve_outputs(arguments));
  int output = files.writes_to(kStandardOutput) ? kStandardError : kStandardOutput;
  if (arguments.json && arguments.command != Command::worker)
    output = DEPUTY_TRY(reserve_standard_output().within("cannot write to standard output"));
  Outcome outcome = DEPUTY_TRY(execute(arguments, files));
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
  deputy::log_line(deputy::io::printable(status.error().message()));
  return deputy::cli::kBadUsageOrInput;
}
