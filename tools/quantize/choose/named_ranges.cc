#include "deputy/quantize/choose/named_ranges.h"

#include <regex.h>

#include <cmath>

#include "deputy/data/text_proto.h"
#include "deputy/quantize/number.h"

namespace deputy::quantize {
namespace {

using data::TextProtoReader;

struct NamedEntry {
  std::string name;
  bool is_pattern = false;
  Range range{0, 0};  // protobuf leaves out a 0
  int ranges = 0;
};

Error unread_field(const TextProtoReader& reader, std::string_view parent, std::string_view field) {
  return Error("line {}: {}{} is not a field that Deputy reads", reader.line(), parent, field);
}

Status read_min_max(TextProtoReader& reader, Range& range) {
  return reader.message("min_max", [&](std::string_view field) -> Status {
    if (field != "min" && field != "max") return unread_field(reader, "entries/params/min_max/", field);
    const std::string value = DEPUTY_TRY(reader.value(field));
    (field == "min" ? range.min : range.max) = DEPUTY_TRY(parse_number<double>(value).within("line {}", reader.line()));
    return {};
  });
}

Status read_named_entry(TextProtoReader& reader, NamedEntry& entry) {
  const auto read_param = [&](std::string_view field) -> Status {
    if (field != "min_max") return unread_field(reader, "entries/params/", field);
    ++entry.ranges;
    return read_min_max(reader, entry.range);
  };
  return reader.message("entries", [&](std::string_view field) -> Status {
    if (field == "params") return reader.message(field, read_param);
    if (field != "name" && field != "name_regex") return unread_field(reader, "entries/", field);
    entry.name = DEPUTY_TRY(reader.value(field));
    entry.is_pattern = field == "name_regex";
    return {};
  });
}

Result<std::vector<NamedEntry>> parse_named_entries(std::string_view text) {
  TextProtoReader reader(text, TextProtoReader::Dialect::protobuf);
  std::vector<NamedEntry> entries;
  DEPUTY_TRY(reader.read_all([&](std::string_view field) -> Status {
    if (field != "entries") return unread_field(reader, "", field);
    return read_named_entry(reader, entries.emplace_back());
  }));
  return entries;
}

Result<std::vector<Place>> tensors_named(const NamedEntry& entry, const Model& model) {
  regex_t pattern;
  const std::string whole = format("^({})$", entry.is_pattern ? entry.name : "x");
  DEPUTY_REQUIRE(regcomp(&pattern, whole.c_str(), REG_EXTENDED | REG_NOSUB) == 0, "'{}' is no POSIX regular expression",
                 entry.name);
  std::vector<Place> found;
  for (int g = 0; g < std::ssize(model.graphs); ++g) {
    for (int t = 0; t < std::ssize(model.graphs[g].tensors); ++t) {
      const std::string& name = model.graphs[g].tensors[t].name;
      if (entry.is_pattern ? regexec(&pattern, name.c_str(), 0, nullptr, 0) == 0 : name == entry.name)
        found.push_back({g, t});
    }
  }
  regfree(&pattern);
  DEPUTY_REQUIRE(!found.empty(), "no tensor {} '{}'", entry.is_pattern ? "matches" : "is named", entry.name);
  return found;
}

}  // namespace

Result<std::map<Place, Range>> named_ranges(std::string_view text, const Model& model) {
  std::map<Place, Range> ranges;
  for (const NamedEntry& entry : DEPUTY_TRY(parse_named_entries(text))) {
    DEPUTY_REQUIRE(entry.ranges == 1 && std::isfinite(entry.range.width()) && entry.range.width() > 0,
                   "'{}' must have one min_max, whose min is below its max", entry.name);
    for (const Place& place : DEPUTY_TRY(tensors_named(entry, model))) ranges[place] = entry.range;
  }
  return ranges;
}

}  // namespace deputy::quantize
