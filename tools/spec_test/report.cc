#include "deputy/drivers/report.h"

#include <nlohmann/json.hpp>

#include "deputy/data/text.h"

namespace deputy::drivers {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMostMismatches = 20;

std::string line(std::string_view text) { return data::printable(text) + '\n'; }

std::string dump(const Setting& setting, const Json& rest) {
  Json value = {{"spec", setting.spec}, {"model", setting.model}, {"driver", setting.driver}};
  value.update(rest);
  return value.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

std::vector<std::string> names(const std::vector<Port>& ports) {
  std::vector<std::string> found;
  for (const Port& port : ports) found.push_back(port.name);
  return found;
}

}  // namespace

std::string to_text(const ReplayReport& report) {
  const Setting& setting = report.setting;
  const Replay& replay = report.replay;
  const std::vector<Difference>& differences = replay.verdict.differences;
  std::string text;
  for (const Difference& difference : std::span(differences).first(std::min(differences.size(), kMostMismatches))) {
    text += line(format("{}: line {}: invocation {}, output '{}': {}", setting.spec, difference.line,
                        difference.invocation, difference.output, difference.message));
  }
  if (differences.size() > kMostMismatches)
    text += format("and {} more; --json has all\n", differences.size() - kMostMismatches);
  if (!replay.unchecked.empty()) text += line(format("no values are expected of '{}'", join(replay.unchecked, "', '")));
  const std::string outcome = replay.failed == 0 ? "passed" : format("failed {} of", replay.failed);
  return text + line(format("{} on {} {} {}: {} expected, largest error {:.3g}", setting.model, setting.driver, outcome,
                            count_of(replay.invocations, "invocation"), count_of(replay.verdict.values, "value"),
                            replay.verdict.largest_error));
}

std::string to_json(const ReplayReport& report) {
  const Replay& replay = report.replay;
  Json differences = Json::array();
  for (const Difference& difference : replay.verdict.differences) {
    differences.push_back({{"line", difference.line},
                           {"invocation", difference.invocation},
                           {"output", difference.output},
                           {"kind", difference.kind},
                           {"message", difference.message}});
  }
  return dump(report.setting, {{"invocations", replay.invocations},
                               {"failed", replay.failed},
                               {"values", replay.verdict.values},
                               {"largest_error", replay.verdict.largest_error},
                               {"unchecked", replay.unchecked},
                               {"differences", differences}});
}

std::string to_text(const GenerationReport& report) {
  const Setting& setting = report.setting;
  std::string text = line(format("wrote {}: {} of {} on {}", setting.spec, count_of(report.invocations, "invocation"),
                                 setting.model, setting.driver));
  for (const Port& port : report.inputs) text += line(format("  input  {}: {}{}", port.name, port.type, port.shape));
  for (const Port& port : report.outputs) text += line(format("  output {}: {}", port.name, port.type));
  return text;
}

std::string to_json(const GenerationReport& report) {
  return dump(
      report.setting,
      {{"invocations", report.invocations}, {"inputs", names(report.inputs)}, {"outputs", names(report.outputs)}});
}

}  // namespace deputy::drivers
