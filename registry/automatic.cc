#include "deputy/registry/automatic.h"

#include <algorithm>

#include "deputy/autotune/autotuner.h"
#include "deputy/platform/processor.h"
#include "deputy/platform/thread_pool.h"
#include "deputy/registry/checks.h"
#include "deputy/registry/remote.h"

namespace deputy {
namespace {

struct Settings {
  BackendList candidates;
  bool are_named = false;
  std::string cache = "auto";
  bool times_software = false;
};

Result<Settings> settings_for(const Registry& registry, const BackendList& list, const BackendChoice& entry) {
  Settings settings;
  std::vector<BackendOption> for_each;
  std::vector<std::string> known;
  for (const auto& options : {auto_options(), runtime_options()}) {
    for (const OptionInfo& option : options) known.push_back(option.name);
  }
  std::erase(known, "required");
  for (const BackendOption& option : entry.options) {
    DEPUTY_REQUIRE(option.name != "required", "it cannot be required, as a backend is kept only where it wins");
    DEPUTY_REQUIRE(std::ranges::count(known, option.name) > 0, "there is no option '{}'; known options: {}",
                   option.name, join(known));
    if (option.name == "among") {
      settings.candidates = DEPUTY_TRY(parse_backend_list(option.value).within("option 'among'"));
      settings.are_named = true;
    } else if (option.name == "cache") {
      DEPUTY_REQUIRE(!option.value.empty(), "option 'cache' is empty, but must be a folder, auto or off");
      settings.cache = option.value;
    } else if (option.name == "software") {
      settings.times_software = DEPUTY_TRY(parse_flag(option));
    } else {
      for_each.push_back(option);
    }
  }
  DEPUTY_TRY(split_options(entry.options));
  for (const std::string& name : settings.are_named ? std::vector<std::string>() : registry.backend_names()) {
    if (std::ranges::count(list, name, &BackendChoice::name) == 0) settings.candidates.push_back({name});
  }
  for (BackendChoice& candidate : settings.candidates) {
    for (const BackendOption& option : for_each) {
      if (std::ranges::count(candidate.options, option.name, &BackendOption::name) == 0)
        candidate.options.push_back(option);
    }
  }
  return settings;
}

// An isolated backend is asked in its worker, and is not loaded here. The error is an unknown name or option.
Result<Identity> identify(const Registry& registry, std::string name, SplitOptions options) {
  isolate_after_fork(registry, name, options);
  if (!options.isolation) return identity_of(registry.describe(name));
  return DEPUTY_TRY(load_remotely(name, options, Purpose::identify)).identity;
}

class Candidates {
 public:
  Candidates(const Launcher& launcher, InterpreterSetup& setup) : launcher_(launcher), setup_(setup) {}

  Status add_candidate(const BackendChoice& choice, const Settings& settings) {
    SplitOptions options = DEPUTY_TRY(options_of(choice));
    DEPUTY_REQUIRE(options.policy.required == BackendPolicy::Required::no,
                   "backend '{}' cannot be required, as auto keeps it only where it wins", choice.name);
    options.policy.is_autotuned = true;
    const Identity identity = DEPUTY_TRY(identify(launcher_.registry, choice.name, options));
    if (identity.is_software && !settings.times_software) {
      const Event why{choice.name, EventKind::unavailable,
                      "auto does not time a software driver, which has only cpu's processor"};
      setup_.backends.push_back(Backend::absent(why, options.policy));
      return {};
    }
    DEPUTY_TRY(add(choice, options, identity, space_.candidates));
    // Nobody asked for it by name, so it is no news if it has no device.
    if (const std::optional<Event> failure = setup_.backends.back()->failure(); failure && !settings.are_named)
      setup_.backends.back() = Backend::absent(*failure, options.policy);
    return {};
  }

  Status add_to_baseline(const BackendChoice& choice, bool is_oracle) {
    const SplitOptions options = DEPUTY_TRY(options_of(choice));
    DEPUTY_TRY(add(choice, options, DEPUTY_TRY(identify(launcher_.registry, choice.name, options)), space_.baseline));
    if (is_oracle && !space_.baseline.empty()) space_.baseline.pop_back();
    return {};
  }

  void finish(const std::string& cache) && {
    if (space_.candidates.empty()) return;
    cache_key_ += format("{} {} {} {}", DEPUTY_VERSION, space_.candidates.size(),
                         ThreadPool::fitting_size(launcher_.threads), processor_description());
    setup_.autotuner = autotune::make_autotuner(std::move(space_), std::move(cache_key_), cache);
  }

 private:
  Status add(const BackendChoice& choice, const SplitOptions& options, const Identity& identity,
             std::vector<autotune::Candidate>& list) {
    const auto& backend = setup_.backends.emplace_back(DEPUTY_TRY(launcher_.start(choice.name, options)));
    if (backend->failure()) return {};
    list.push_back({backend.get(), launcher_.instances_of(choice.name, options),
                    DEPUTY_TRY(accuracy_of(*backend->table(), options))});
    cache_key_ += format("{}\n{}\n", choice.name, identity.text);
    for (const BackendOption& option : choice.options) cache_key_ += format("{}={}\n", option.name, option.value);
    return {};
  }

  const Launcher& launcher_;
  InterpreterSetup& setup_;
  autotune::SearchSpace space_;
  std::string cache_key_;
};

}  // namespace

std::vector<OptionInfo> auto_options() {
  return {{"among", "string", "", "the backends to time, as a list in quotes; by default all that are found"},
          {"cache", "string", "auto", "a folder for its choices, auto for the user's cache, or off"},
          {"software", "bool", "false", "also time GPU drivers that run on the processor"}};
}

Status start_automatically(const Launcher& launcher, const BackendList& list, size_t at, InterpreterSetup& setup) {
  DEPUTY_REQUIRE(std::ranges::count(list, kAuto, &BackendChoice::name) == 1, "the list has auto more than once");
  const Settings settings = DEPUTY_TRY(settings_for(launcher.registry, list, list[at]).within("auto"));
  Candidates candidates(launcher, setup);
  for (const BackendChoice& choice : settings.candidates) DEPUTY_TRY(candidates.add_candidate(choice, settings));
  for (size_t i = at + 1; i < list.size(); ++i) DEPUTY_TRY(candidates.add_to_baseline(list[i], i + 1 == list.size()));
  std::move(candidates).finish(settings.cache);
  return {};
}

}  // namespace deputy
