#include "deputy/data/labels.h"

#include <algorithm>
#include <charconv>

#include "deputy/data/text.h"
#include "deputy/platform/text_file.h"

namespace deputy::data {
namespace {

constexpr std::string_view kSeparators = " \t:,;";

// A spreadsheet quotes a name that has a comma, and doubles the quotes within.
std::string unquote(std::string_view text) {
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) return std::string(text);
  std::string name;
  for (size_t i = 1; i + 1 < text.size(); i += text.substr(i).starts_with("\"\"") ? 2 : 1) name += text[i];
  return name;
}

// Removes a number and the separator after it from the front of a line, if a name follows.
std::optional<uint32_t> take_index(std::string_view& line) {
  uint32_t index = 0;
  const bool quoted = line.starts_with('"');
  const auto parsed = std::from_chars(line.data() + quoted, line.data() + line.size(), index);
  if (parsed.ec != std::errc()) return std::nullopt;
  line.remove_prefix(parsed.ptr - line.data());
  if ((quoted && line.starts_with('"')) || line.starts_with(". ")) line.remove_prefix(1);
  const size_t name = line.find_first_not_of(kSeparators);
  if (name == 0 || name == std::string_view::npos) return std::nullopt;
  line.remove_prefix(name);
  return index;
}

}  // namespace

Result<Labels> Labels::load(const std::string& path) {
  const std::string text = DEPUTY_TRY(read_text(path));
  const std::vector<std::string_view> lines = split(text, text.find('\n') == std::string::npos ? "\r" : "\n");
  Labels labels;
  for (size_t line = 0; line < lines.size(); ++line) {
    if (!lines[line].empty()) labels.labels_.push_back({line, std::string(lines[line])});
  }
  DEPUTY_REQUIRE(labels.count() > 0, "{} has no labels", path);
  labels.numbered_ = labels.take_numbers();
  for (Label& label : labels.labels_) label.name = unquote(label.name);
  return labels;
}

// Numbers are indices if every line has its own, and they start at 0 or count up from 1. So "5 euros", "10 euros" are
// names.
bool Labels::take_numbers() {
  std::vector<Label> numbered;
  for (const Label& label : labels_) {
    std::string_view line = label.name;
    line = line.substr(0, line.find_last_not_of(kSeparators) + 1);  // a spreadsheet's empty cells
    if (line.empty()) continue;
    const std::optional<uint32_t> index = take_index(line);
    if (!index) return false;
    numbered.push_back({*index, std::string(line)});
  }
  if (numbered.empty()) return false;
  std::ranges::sort(numbered, {}, &Label::index);
  if (std::ranges::adjacent_find(numbered, {}, &Label::index) != numbered.end()) return false;
  if (numbered.front().index != 0 && numbered.back().index != numbered.size()) return false;
  labels_ = std::move(numbered);
  return true;
}

std::optional<std::vector<std::string>> Labels::names_for(size_t classes) const {
  const bool by_index = labels_.back().index + 1 == classes;  // gaps and blank lines are classes without a name
  const bool by_position = count() == classes && (!numbered_ || labels_.front().index == 1);
  if (!by_index && !by_position) return std::nullopt;
  std::vector<std::string> names(classes);
  for (size_t i = 0; i < count(); ++i) names[by_index ? labels_[i].index : i] = labels_[i].name;
  return names;
}

}  // namespace deputy::data
