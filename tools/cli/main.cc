#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "commands.h"
#include "deputy/base/guard.h"
#include "deputy/base/log.h"
#include "deputy/io/text.h"

namespace deputy::cli {
namespace {

constexpr int kFoundDifference = 1;
constexpr int kBadUsageOrInput = 2;

// Returns the real standard output, and sends whatever a plugin or driver prints there to standard error.
std::FILE* reserve_standard_output() {
  std::FILE* reserved = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
  if (reserved) dup2(STDERR_FILENO, STDOUT_FILENO);
  return reserved;
}

Status run_command_line(int count, const char* const* words, int& exit_status) {
  const Arguments arguments = DEPUTY_TRY(parse_arguments(count, words));
  std::FILE* output = arguments.json && arguments.command != Command::worker ? reserve_standard_output() : stdout;
  DEPUTY_REQUIRE(output, "cannot write to standard output: {}", std::strerror(errno));
  const Outcome outcome = DEPUTY_TRY(execute(arguments));
  const bool written = std::fputs(outcome.text.c_str(), output) >= 0 && std::fflush(output) == 0;
  DEPUTY_REQUIRE(written, "cannot write to standard output: {}", std::strerror(errno));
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
