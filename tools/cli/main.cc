#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "commands.h"
#include "deputy/base/guard.h"
#include "deputy/base/log.h"
#include "deputy/data/text.h"
#include "outputs.h"

namespace deputy::cli {
namespace {

constexpr int kFoundDifference = 1;
constexpr int kBadUsageOrInput = 2;

// Returns the real standard output, and sends whatever a plugin or driver prints there to standard error.
int reserve_standard_output() {
  const int reserved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (reserved >= 0) dup2(STDERR_FILENO, STDOUT_FILENO);
  return reserved;
}

Status run_command_line(int count, const char* const* words, int& exit_status) {
  const Arguments arguments = DEPUTY_TRY(parse_arguments(count, words));
  OutputFiles files = DEPUTY_TRY(reserve_outputs(arguments));
  int output = files.writes_to(STDOUT_FILENO) ? STDERR_FILENO : STDOUT_FILENO;
  if (arguments.json && arguments.command != Command::worker) output = reserve_standard_output();
  DEPUTY_REQUIRE(output >= 0, "cannot write to standard output: {}", std::strerror(errno));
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
  deputy::log_line(deputy::data::printable(status.error().message()));
  return deputy::cli::kBadUsageOrInput;
}
