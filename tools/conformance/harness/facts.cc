#include "deputy/conformance/harness/facts.h"

#include <algorithm>

#include "deputy/conformance/facts_json.h"
#include "deputy/conformance/harness/call_timer.h"
#include "deputy/conformance/harness/children.h"
#include "deputy/registry/remote.h"

namespace deputy::conformance {
namespace {

Result<Facts> facts_of_choice(const Registry& registry, const BackendChoice& choice, bool with_devices) {
  const SplitOptions split = DEPUTY_TRY(split_options(choice.options).within("backend '{}'", choice.name));
  RemoteTable remote;
  if (split.isolation) {
    remote = DEPUTY_TRY(load_remotely(choice.name, split, with_devices ? Purpose::identify : Purpose::run));
    DEPUTY_TRY(std::move(remote.loaded).within("backend '{}' did not load", choice.name));
  }
  const DeputyBackend& table = remote.table ? *remote.table : *DEPUTY_TRY(registry.find_backend(choice.name));
  const BackendFacts backend{table.name, table.version != nullptr ? table.version : "",
                             remote.table || !with_devices ? remote.devices : registry.describe(choice.name).devices};
  return Facts{{backend}, {.tolerances = DEPUTY_TRY(accuracy::declared_tolerances(table))}};
}

Result<Facts> load_and_describe(const CheckSettings& settings, bool with_devices) {
  Facts facts{{}, settings.accuracy};
  for (const BackendChoice& choice : DEPUTY_TRY(tested_choices(settings.backends))) {
    const Facts own =
        DEPUTY_TRY(timed(BackendCall::load, [&] { return facts_of_choice(settings.registry, choice, with_devices); }));
    facts.backends.push_back(own.backends[0]);
    accuracy::add_tolerances(facts.accuracy.tolerances, own.accuracy.tolerances);
  }
  return facts;
}

}  // namespace

void Facts::add(const Facts& other) {
  for (const BackendFacts& backend : other.backends) {
    if (std::ranges::count(backends, backend) == 0) backends.push_back(backend);
  }
  accuracy.exact = accuracy.exact && other.accuracy.exact;
  accuracy.half = accuracy.half || other.accuracy.half;
  accuracy::add_tolerances(accuracy.tolerances, other.accuracy.tolerances);
  are_recorded = are_recorded && other.are_recorded;
}

// Listing devices starts a driver. If that fails, a second child leaves them out, so that the tolerances are not lost.
Result<Facts> ask_for_facts(const CheckSettings& settings) {
  for (const bool with_devices : {true, false}) {
    const auto work = [&](int) -> Result<Message> {
      const Facts facts = DEPUTY_TRY(load_and_describe(settings, with_devices));
      return Message{to_json(facts).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)};
    };
    Message answer;
    const Status asked =
        run_in_children(1, 1, settings.timeout_seconds, work, [&](int, const Reply& reply) { answer = reply.message; });
    if (!answer.empty()) return facts_from_json(nlohmann::ordered_json::parse(answer[0]));
    if (!with_devices) DEPUTY_TRY(asked);
  }
  return Facts{{}, settings.accuracy};
}

std::vector<std::string> widenings(const Accuracy& accuracy) {
  std::vector<std::string> lines;
  if (accuracy.half)
    lines.emplace_back("all floats may have the rounding of 16-bit storage, says --fp16 or precision=fp16");
  for (const accuracy::Tolerance& tolerance : accuracy.tolerances) lines.push_back(to_string(tolerance));
  return lines;
}

}  // namespace deputy::conformance
