#include "outputs.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <set>

#include "deputy/conformance/harness/reproducer.h"
#include "deputy/data/bytes.h"
#include "deputy/data/text.h"
#include "deputy/drivers/spec.h"
#include "deputy/quantize/sample_files.h"
#include "deputy/worker/process.h"
#include "shared.h"

namespace deputy::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIsRead = "the command also names it for something else";

// Any word may name a script or its input, also within a quoted command for a shell or after an option's '='.
void protect_command_files(const std::string& command, OutputFiles& files) {
  const Result<std::vector<std::string>> words = worker::split_command(command);
  for (const std::string& word : words.ok() ? *words : std::vector<std::string>()) {
    files.protect(word, kIsRead);
    for (const std::string_view part : data::split(word, " \t'\"=;&|<>()")) files.protect(std::string(part), kIsRead);
  }
}

// A backend's option may name a file, such as a vendor's settings. A wrong list is reported where it is used.
void protect_backend_files(const Arguments& arguments, OutputFiles& files) {
  for (const std::string& text : backend_lists(arguments)) {
    const Result<BackendList> list = parse_backend_list(text);
    for (const BackendChoice& choice : list.ok() ? *list : BackendList()) {
      if (choice.name.find('/') != std::string::npos || choice.name.ends_with(".so"))
        files.protect(choice.name, kIsRead);
      for (const BackendOption& option : choice.options) {
        if (option.name == "via") protect_command_files(option.value, files);
        if (option.name == "settings" || option.value.find_first_of("./") != std::string::npos)
          files.protect(option.value, kIsRead);
      }
    }
  }
}

void protect_inputs(const Arguments& arguments, OutputFiles& files) {
  const Arguments::Quantize& given = arguments.quantize;
  files.protect(arguments.model, "it is the model");
  files.protect(arguments.test.target, "it is the model");
  for (const std::string& path : {arguments.labels, given.spec, arguments.test.tflite, arguments.test.tensorflow})
    files.protect(path, kIsRead);
  for (const auto* paths : {&arguments.libraries, &arguments.merge, &given.statistics}) {
    for (const std::string& path : *paths) files.protect(path, kIsRead);
  }
  for (const auto* named_paths : {&arguments.inputs, &given.data}) {
    for (const std::string& argument : *named_paths) {
      for (std::string& path : quantize::files_named_by(argument)) files.protect(std::move(path), kIsRead);
    }
  }
  protect_backend_files(arguments, files);
}

// How many culprits there will be is not known yet, so this takes every number that a file already has.
Status reserve_reproducers(const std::string& first, OutputFiles& files) {
  std::set<size_t> numbers{1};
  const std::string prefix = fs::path(first).stem().string() + '.';
  std::error_code error;
  for (fs::directory_iterator entry(fs::absolute(first, error).parent_path(), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix)) continue;
    const size_t number = std::strtoul(&name[prefix.size()], nullptr, 10);
    const auto is_named = [&](const std::string& path) { return fs::path(path).filename() == name; };
    if (number > 1 && std::ranges::any_of(conformance::reproducer_files(reproducer_path(first, number)), is_named))
      numbers.insert(number);
  }
  for (const size_t number : numbers) {
    for (const std::string& path : conformance::reproducer_files(reproducer_path(first, number)))
      DEPUTY_TRY(files.reserve(path));
  }
  return {};
}

// A slip in the order of the words must not cost the user a model.
Status reserve_spec(const std::string& path, OutputFiles& files) {
  std::error_code ignored;
  DEPUTY_REQUIRE(!fs::is_regular_file(path, ignored) || drivers::load_spec(path).ok(),
                 "cannot write {}: it exists, and is not a spec", path);
  return files.reserve(path);
}

// Puts off the signals that would end the process while it has drafts. Waits for a pipe still end at once.
class HeldSignals {
 public:
  HeldSignals() {
    struct sigaction hold {};
    hold.sa_handler = [](int number) { caught_ = number; };
    for (size_t i = 0; i < kSignals.size(); ++i) {
      sigaction(kSignals[i], nullptr, &before_[i]);
      if (before_[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &hold, nullptr);
    }
  }

  ~HeldSignals() {
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
  }

  static int caught() { return caught_; }

  // The other two come with a failed write, whose error says more.
  static bool asks_to_stop() { return caught_ != 0 && caught_ != SIGPIPE && caught_ != SIGXFSZ; }

 private:
  static constexpr std::array kSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ};
  static inline std::atomic<int> caught_ = 0;

  std::array<struct sigaction, kSignals.size()> before_{};
};

}  // namespace

std::string reproducer_path(const std::string& first, size_t number) {
  return number == 1 ? first : fs::path(first).replace_extension(format(".{}.tflite", number)).string();
}

Result<OutputFiles> reserve_outputs(const Arguments& arguments) {
  OutputFiles files;
  protect_inputs(arguments, files);
  // The two lists may be one file, which is then brought up to date.
  if (!arguments.save_failures.empty()) DEPUTY_TRY(files.reserve(arguments.save_failures));
  files.protect(arguments.known_failures, kIsRead);
  for (const std::string& path :
       {arguments.output, arguments.html, arguments.junit, arguments.trace, arguments.quantize.save_spec}) {
    if (!path.empty()) DEPUTY_TRY(files.reserve(path));
  }
  if (arguments.test.generate) DEPUTY_TRY(reserve_spec(arguments.test.spec, files));
  if (!arguments.reproducer.empty()) {
    DEPUTY_TRY(arguments.command == Command::diff ? reserve_reproducers(arguments.reproducer, files)
                                                  : files.reserve_folder(arguments.reproducer));
  }
  DEPUTY_REQUIRE(!arguments.json || !files.writes_to(STDOUT_FILENO),
                 "standard output can take the JSON or a file, but not both");
  return files;
}

Status deliver(OutputFiles& files, Outcome& outcome, int descriptor) {
  const auto goes_on = [] { return !HeldSignals::asks_to_stop(); };
  const auto check_interrupt = [&] { return goes_on() ? Status() : Error("interrupted"); };
  const auto print = [&]() -> Status {
    outcome.lock.reset();  // the report's reader may be waiting for a shard that is waiting for the lock
    const int code = write_all(descriptor, data::as_bytes(outcome.text), goes_on);
    const bool has_read_enough = code == EPIPE && HeldSignals::caught() == SIGPIPE;  // as in `deputy ... | head`
    DEPUTY_REQUIRE(code == 0 || has_read_enough, "cannot write to standard output: {}", std::strerror(code));
    return {};
  };
  const Status status = [&] {
    const HeldSignals held;
    return files.commit({check_interrupt, print});
  }();
  if (HeldSignals::asks_to_stop() || (status.ok() && HeldSignals::caught() == SIGPIPE)) raise(HeldSignals::caught());
  return status;
}

}  // namespace deputy::cli
