#include "deputy/conformance/facts_json.h"

namespace deputy::conformance {

nlohmann::ordered_json to_json(const Facts& facts) {
  auto tested = nlohmann::ordered_json::array(), tolerances = nlohmann::ordered_json::array();
  for (const BackendFacts& backend : facts.backends)
    tested.push_back({{"name", backend.name}, {"version", backend.version}, {"devices", backend.devices}});
  for (const accuracy::Tolerance& each : facts.accuracy.tolerances)
    tolerances.push_back(
        {{"op", each.op}, {"type", to_string(each.type)}, {"bound", each.bound}, {"source", each.source}});
  return {{"tested", tested},         {"exact", facts.accuracy.exact},        {"fp16", facts.accuracy.half},
          {"tolerances", tolerances}, {"widened", widenings(facts.accuracy)}, {"facts_recorded", facts.are_recorded}};
}

Result<Facts> facts_from_json(const nlohmann::ordered_json& root) {
  Facts facts{{}, {root.at("exact"), root.at("fp16")}, root.at("facts_recorded")};
  for (const auto& item : root.at("tested"))
    facts.backends.push_back({item.at("name"), item.at("version"), item.at("devices")});
  for (const auto& item : root.at("tolerances")) {
    const std::string op = item.at("op"), type = item.at("type");
    facts.accuracy.tolerances.push_back(
        DEPUTY_TRY(accuracy::make_tolerance(op, type, item.at("bound"), item.at("source")).within("a tolerance")));
  }
  return facts;
}

}  // namespace deputy::conformance
