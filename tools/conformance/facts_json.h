// The keys that the JSON of every check has for its facts. Only a library that links nlohmann_json can include this.
#pragma once

#include <nlohmann/json.hpp>

#include "deputy/conformance/harness/facts.h"

namespace deputy::conformance {

// An object whose keys join those of a report: root.update(to_json(facts)).
nlohmann::ordered_json to_json(const Facts& facts);

// Reads those keys of a report. It throws the library's exception if one is missing or has the wrong type.
Result<Facts> facts_from_json(const nlohmann::ordered_json& root);

}  // namespace deputy::conformance
