#include "deputy/conformance/fuzz/aim.h"

#include <algorithm>

#include "deputy/conformance/harness/check_model.h"
#include "deputy/data/text.h"

namespace deputy::conformance {
namespace {

constexpr int kProbes = 8;  // graphs for each operator and type, since a backend may take only some of its forms
constexpr int kNodesInAProbe = 4;

std::vector<std::string> types_of(const cases::Aim& aim) {
  std::vector<std::string> types;
  for (const auto& entry : aim) types.push_back(entry.first);
  return types;
}

std::set<std::string> ops_of(const cases::Aim& aim) {
  std::set<std::string> ops;
  for (const auto& entry : aim) ops.insert(entry.second.begin(), entry.second.end());
  return ops;
}

Status check_types(const cases::Aim& widest, const std::string& types) {
  DEPUTY_REQUIRE(widest.contains(types), "fuzz has no types '{}'; it has {}", types, join(types_of(widest)));
  return {};
}

// A failure to compile counts too, so that the graphs will show it.
Result<bool> claims_some(const TestedBackends& tested, const cases::Aim& aim) {
  for (int seed = 0; seed < kProbes; ++seed) {
    const cases::Sample probe = cases::aimed_graph(seed, kNodesInAProbe, aim);
    const auto interpreter = DEPUTY_TRY(tested.start(probe.model, tested.settings().threads));
    const auto is_tested = [&](const NodePlacement& node) { return tested.includes(node.backend); };
    const auto is_failure = [](const Event& event) { return event.kind != EventKind::claimed_nothing; };
    if (!interpreter->allocate_tensors().ok() || std::ranges::any_of(interpreter->plan().nodes, is_tested) ||
        std::ranges::any_of(interpreter->events(), is_failure))
      return true;
  }
  return false;
}

}  // namespace

Result<cases::Aim> parse_aim(std::string_view ops, std::string_view types) {
  const cases::Aim widest = cases::widest_aim();
  cases::Aim allowed = types.empty() ? widest : cases::Aim();
  for (const std::string_view word : types.empty() ? std::vector<std::string_view>() : data::split(types, ",")) {
    const std::string name(word);
    DEPUTY_TRY(check_types(widest, name).within("--types"));
    allowed[name] = widest.at(name);
  }
  if (ops.empty()) return allowed;

  cases::Aim aim;
  for (const std::string_view word : data::split(ops, ",")) {
    const size_t slash = word.find('/');
    const std::string op(word.substr(0, slash));
    DEPUTY_REQUIRE(ops_of(widest).contains(op), "--ops: fuzz has no operator '{}'; it has {}", op,
                   join(ops_of(widest)));
    const std::string only(slash != std::string_view::npos ? word.substr(slash + 1) : "");
    if (slash != std::string_view::npos) DEPUTY_TRY(check_types(widest, only).within("--ops"));
    bool is_used = false;
    for (const auto& [name, possible] : allowed) {
      if (!possible.contains(op) || (!only.empty() && name != only)) continue;
      aim[name].insert(op);
      is_used = true;
    }
    DEPUTY_REQUIRE(is_used, "--ops: fuzz has no {} among the types {}", word, join(types_of(allowed)));
  }
  return aim;
}

std::string flags_for(const cases::Aim& aim) {
  const cases::Aim widest = cases::widest_aim();
  std::string flags = "--types " + join(types_of(aim), ",");
  if (std::ranges::all_of(aim, [&](const auto& entry) { return entry.second == widest.at(entry.first); })) return flags;
  std::vector<std::string> words;
  for (const std::string& op : ops_of(aim)) {
    std::vector<std::string> limited;
    bool has_all_types = true;
    for (const auto& [types, ops] : aim) {
      if (ops.contains(op)) limited.push_back(format("{}/{}", op, types));
      if (!ops.contains(op) && widest.at(types).contains(op)) has_all_types = false;
    }
    words.push_back(has_all_types ? op : join(limited, ","));
  }
  return format("{} --ops {}", flags, join(words, ","));
}

Result<cases::Aim> claimed_part(const CheckSettings& settings, const cases::Aim& aim) {
  std::vector<std::pair<std::string, std::string>> candidates;
  for (const auto& [types, ops] : aim) {
    for (const std::string& op : ops) candidates.emplace_back(types, op);
  }
  const auto probe = [&](const TestedBackends& tested, int index) -> Result<Verdict> {
    const auto& [types, op] = candidates[index];
    return Verdict{DEPUTY_TRY(claims_some(tested, {{types, {op}}})) ? Outcome::passed : Outcome::declined};
  };
  cases::Aim claimed;
  DEPUTY_TRY(
      check_in_children(settings, static_cast<int>(candidates.size()), probe, [&](int index, const Verdict& verdict) {
        if (verdict.outcome != Outcome::declined) claimed[candidates[index].first].insert(candidates[index].second);
      }));
  DEPUTY_REQUIRE(!claimed.empty(),
                 "--claimed: {} claims no operator of the aim; deputy conform says why it declines them",
                 settings.backends);
  return claimed;
}

}  // namespace deputy::conformance
