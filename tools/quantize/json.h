// What the readers and writers of JSON share.
#pragma once

#include <nlohmann/json.hpp>

#include "deputy/base/result.h"

namespace deputy::quantize {

using Json = nlohmann::ordered_json;

inline Result<Json> parse_object(std::string_view text) {
  try {
    Json json = Json::parse(text, nullptr, true, /*ignore_comments=*/true);
    DEPUTY_REQUIRE(json.is_object(), "the JSON is {}, but must be an object", json.type_name());
    return json;
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    return Error("not JSON: {}", message.substr(message.find(' ') + 1));  // after the library's code for the error
  }
}

// A model's names need not be UTF-8.
inline std::string dump(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace deputy::quantize
