#include "outputs.h"

#include <cerrno>
#include <cstring>

#include "deputy/data/bytes.h"
#include "deputy/data/text.h"
#include "deputy/platform/child_process.h"
#include "deputy/platform/held_signals.h"
#include "deputy/quantize/sample_files.h"
#include "deputy/registry/backend_list.h"

namespace deputy::cli {
namespace {

constexpr const char* kIsRead = "the command also names it for something else";

// Any word may name a script or its input, also within a quoted command for a shell or after an option's '='.
void protect_command_files(const std::string& command, OutputFiles& files) {
  const Result<std::vector<std::string>> words = split_command(command);
  for (const std::string& word : words.ok() ? *words : std::vector<std::string>()) {
    files.protect(word, kIsRead);
    for (const std::string_view part : data::split(word, " \t'\"=;&|<>()")) files.protect(std::string(part), kIsRead);
  }
}

}  // namespace

void protect_model(const std::string& path, OutputFiles& files) { files.protect(path, "it is the model"); }

void protect_inputs(const std::vector<std::string>& paths, OutputFiles& files) {
  for (const std::string& path : paths) files.protect(path, kIsRead);
}

void protect_data(const std::vector<std::string>& named_paths, OutputFiles& files) {
  for (const std::string& argument : named_paths) protect_inputs(quantize::files_named_by(argument), files);
}

// A backend's option may name a file, such as a vendor's settings. A wrong list is reported where it is used.
void protect_backend_files(const std::string& backend_list, OutputFiles& files) {
  const Result<BackendList> list = parse_backend_list(backend_list);
  for (const BackendChoice& choice : list.ok() ? *list : BackendList()) {
    if (choice.name.find('/') != std::string::npos || choice.name.ends_with(".so")) files.protect(choice.name, kIsRead);
    for (const BackendOption& option : choice.options) {
      if (option.name == "via") protect_command_files(option.value, files);
      if (option.name == "settings" || option.value.find_first_of("./") != std::string::npos)
        files.protect(option.value, kIsRead);
    }
  }
}

Status reserve_outputs(const std::vector<std::string>& paths, OutputFiles& files) {
  for (const std::string& path : paths) {
    if (!path.empty()) DEPUTY_TRY(files.reserve(path));
  }
  return {};
}

Status deliver(OutputFiles& files, Outcome& outcome, int descriptor) {
  const auto goes_on = [] { return !HeldSignals::asks_to_stop(); };
  const auto check_interrupt = [&] { return goes_on() ? Status() : Error("interrupted"); };
  const auto print = [&]() -> Status {
    outcome.lock.reset();  // the report's reader may be waiting for a shard that is waiting for the lock
    const int code = write_all(descriptor, data::as_bytes(outcome.text), goes_on);
    const bool has_read_enough = code == EPIPE && HeldSignals::caught_broken_pipe();  // as in `deputy ... | head`
    DEPUTY_REQUIRE(code == 0 || has_read_enough, "cannot write to standard output: {}", std::strerror(code));
    return {};
  };
  const Status status = [&] {
    const HeldSignals held;  // so that no draft is left behind
    return files.commit({check_interrupt, print});
  }();
  if (HeldSignals::asks_to_stop() || (status.ok() && HeldSignals::caught_broken_pipe())) HeldSignals::raise_caught();
  return status;
}

}  // namespace deputy::cli
