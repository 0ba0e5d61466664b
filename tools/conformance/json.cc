#include "deputy/conformance/facts_json.h"
#include "deputy/conformance/results.h"

namespace deputy::conformance {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 2;  // 1 lacks the facts, and no case of it is inconclusive
constexpr std::array kOutcomes{Outcome::passed, Outcome::failed, Outcome::declined, Outcome::crashed,
                               Outcome::inconclusive};

Result<Results> read(const Json& root) {
  const int version = root.at("format");
  DEPUTY_REQUIRE(version <= kFormat, "it has format {}, but Deputy " DEPUTY_VERSION " reads up to {}", version,
                 kFormat);
  Results results{root.at("backend"),
                  {root.at("shard").at("index"), root.at("shard").at("count")},
                  {},
                  root.at("unexpected_passes"),
                  root.at("seconds")};
  results.facts = version >= 2 ? DEPUTY_TRY(facts_from_json(root)) : Facts{.are_recorded = false};
  DEPUTY_REQUIRE(results.shard.index >= 0 && results.shard.index < results.shard.count, "its shard does not exist");
  for (const Json& item : root.at("cases")) {
    const std::string word = item.at("result");
    const auto* outcome = std::ranges::find_if(kOutcomes, [&](Outcome known) { return to_string(known) == word; });
    DEPUTY_REQUIRE(outcome != kOutcomes.end(), "'{}' is no result of a case", word);
    results.cases.push_back({item.at("name"), item.at("subject"), item.at("types"), *outcome, item.at("message"),
                             item.at("seconds"), 0, item.at("known")});
  }
  return results;
}

}  // namespace

std::string to_json(const Results& results) {
  Json root{{"format", kFormat},
            {"backend", results.backend},
            {"shard", {{"index", results.shard.index}, {"count", results.shard.count}}}};
  root.update(to_json(results.facts));
  for (const Outcome outcome : kOutcomes) root[to_string(outcome)] = results.count(outcome);
  root["known"] = results.known();
  root["unexpected_passes"] = results.unexpected_passes;
  root["ok"] = results.ok();
  root["seconds"] = results.seconds;
  Json& cases = root["cases"] = Json::array();
  for (const CaseResult& result : results.cases) {
    cases.push_back({{"name", result.name},
                     {"subject", result.subject},
                     {"types", result.types},
                     {"result", to_string(result.outcome)},
                     {"known", result.is_known},
                     {"message", result.message},
                     {"seconds", std::round(result.seconds * 1e6) / 1e6}});
  }
  return root.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

Result<Results> from_json(std::string_view text) {
  try {
    return read(Json::parse(text));
  } catch (const Json::exception& exception) {
    const std::string_view cause = exception.what();
    return Error("it is not the output of deputy conform --json: {}", cause.substr(cause.find(']') + 2));
  }
}

}  // namespace deputy::conformance
