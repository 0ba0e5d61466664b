#include "deputy/quantize/choose/named_ranges.h"

#include <regex.h>

#include <cmath>

#include "deputy/quantize/number.h"

namespace deputy::quantize {
namespace {

constexpr std::string_view kBlanks = " \t\r\n,;:";
constexpr std::string_view kWordEnds = " \t\r\n,;:{}#";

struct NamedEntry {
  std::string name;
  bool is_pattern = false;
  Range range{0, 0};  // protobuf leaves out a 0
  int ranges = 0;
};

class EntryParser {
 public:
  explicit EntryParser(std::string_view text) : rest_(text) {}

  Result<std::vector<NamedEntry>> parse() {
    std::string path;  // of the open messages
    for (std::string word = next(); !word.empty(); word = next()) {
      if (word == "}" && !path.empty()) {
        path.resize(path.rfind('/'));
      } else if (const std::string value = next(); value == "{") {
        path += '/' + word;
        DEPUTY_TRY(open(path));
      } else {
        DEPUTY_TRY(set(format("{}/{}", path, word), value));
      }
    }
    DEPUTY_REQUIRE(path.empty(), "the text ends inside {}", path.substr(1));
    return entries_;
  }

 private:
  Status open(const std::string& path) {
    if (path == "/entries") {
      entries_.emplace_back();
    } else if (path == "/entries/params/min_max") {
      ++entries_.back().ranges;
    } else {
      DEPUTY_REQUIRE(path == "/entries/params", "{} is not a field that Deputy reads", path.substr(1));
    }
    return {};
  }

  Status set(const std::string& path, const std::string& value) {
    if (path == "/entries/name" || path == "/entries/name_regex") {
      entries_.back().name = value.substr(value.starts_with('"') ? 1 : 0);
      entries_.back().is_pattern = path.ends_with("regex");
      return {};
    }
    const bool is_min = path == "/entries/params/min_max/min";
    DEPUTY_REQUIRE(is_min || path == "/entries/params/min_max/max", "{} is not a field that Deputy reads",
                   path.substr(1));
    (is_min ? entries_.back().range.min : entries_.back().range.max) = DEPUTY_TRY(parse_number<double>(value));
    return {};
  }

  // Empty at the end. A string keeps one opening quote, so that it is never taken for a brace or for the end.
  std::string next() {
    for (skip(rest_.find_first_not_of(kBlanks)); rest_.starts_with('#'); skip(rest_.find_first_not_of(kBlanks)))
      skip(rest_.find('\n'));
    if (!rest_.starts_with('"') && !rest_.starts_with('\'')) {
      const std::string word(rest_.substr(0, std::max<size_t>(rest_.find_first_of(kWordEnds), 1)));
      skip(word.size());
      return word;
    }
    std::string text = "\"";
    size_t i = 1;
    for (; i < rest_.size() && rest_[i] != rest_[0]; ++i)
      text += rest_[rest_[i] == '\\' && i + 1 < rest_.size() ? ++i : i];
    skip(i + 1);
    return text;
  }

  void skip(size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  std::string_view rest_;
  std::vector<NamedEntry> entries_;
};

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
  for (const NamedEntry& entry : DEPUTY_TRY(EntryParser(text).parse())) {
    DEPUTY_REQUIRE(entry.ranges == 1 && std::isfinite(entry.range.width()) && entry.range.width() > 0,
                   "'{}' must have one min_max, whose min is below its max", entry.name);
    for (const Place& place : DEPUTY_TRY(tensors_named(entry, model))) ranges[place] = entry.range;
  }
  return ranges;
}

}  // namespace deputy::quantize
