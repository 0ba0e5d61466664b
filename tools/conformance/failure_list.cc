#include "deputy/conformance/failure_list.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "deputy/conformance/conformance.h"
#include "deputy/data/text.h"
#include "deputy/platform/text_file.h"

namespace deputy::conformance {
namespace {

constexpr std::string_view kFormatWord = "format ";
constexpr std::string_view kFormatLine = "1";

// An entry such as "NEW_OP/int8/*" matches no case, but may be for another version of Deputy.
bool looks_like_entry(const std::string& entry, const CaseNames& names) {
  if (matches_any(entry, names)) return true;
  const size_t end = entry.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_*");
  const bool names_operator =
      end == std::string::npos ? entry.find_first_of("_*") != std::string::npos : end > 0 && entry[end] == '/';
  return names_operator && entry.find_first_of(" \t") == std::string::npos;
}

}  // namespace

CaseNames names_of_all_cases() {
  CaseNames names;
  for (const cases::Case& known : cases::all_cases()) names.insert(known.name());
  return names;
}

bool matches_any(const std::string& entry, const CaseNames& names) {
  return names.contains(entry) ||
         std::ranges::any_of(names, [&](const std::string& name) { return matches(entry, name); });
}

Result<std::vector<FailureList::Line>> FailureList::read_lines(const std::string& path) {
  std::string text = DEPUTY_TRY(read_text(path));
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::vector<Line> lines;
  for (const std::string_view line : data::split(text, "\n")) {
    const int number = static_cast<int>(lines.size()) + 1;
    const std::string_view entry = data::trim(line.substr(0, line.find('#')));
    const bool is_format = entry.starts_with(kFormatWord);
    DEPUTY_REQUIRE(!is_format || data::trim(entry.substr(kFormatWord.size())) == kFormatLine,
                   "{}: line {}: Deputy " DEPUTY_VERSION " reads format {}, not '{}'", path, number, kFormatLine,
                   entry);
    lines.push_back({number, std::string(line), is_format ? "" : std::string(entry), is_format});
  }
  while (!lines.empty() && lines.back().text.empty()) lines.pop_back();
  return lines;
}

Status FailureList::check_replaceable(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return {};
  const std::vector<Line> lines = DEPUTY_TRY(read_lines(path).within("cannot write {}", path));
  if (std::ranges::any_of(lines, &Line::is_format)) return {};
  const CaseNames names = names_of_all_cases();
  for (const Line& line : lines) {
    DEPUTY_REQUIRE(line.entry.empty() || looks_like_entry(line.entry, names),
                   "cannot write {}: it exists, and is not a list of failures: line {} names no case, and no line "
                   "says '{}{}'",
                   path, line.number, kFormatWord, kFormatLine);
  }
  return {};
}

Status FailureList::read(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return {};
  const std::vector<Line> lines = DEPUTY_TRY(read_lines(path));
  const auto key = [&](const Line& line) { return line.entry.empty() && !line.is_format ? line.text : line.entry; };
  std::set<std::string> known;
  for (const Line& line : lines_) known.insert(key(line));
  for (const Line& line : lines) {
    if (!known.contains(key(line))) lines_.push_back(line);
  }
  return {};
}

std::string FailureList::updated(const Results& results) const {
  CaseNames not_run = names_of_all_cases(), ran, faults;
  for (const CaseResult& result : results.cases) {
    not_run.erase(result.name);
    ran.insert(result.name);
    if (result.is_fault()) faults.insert(result.name);
  }
  const auto is_settled = [&](const std::string& entry) {
    return !matches_any(entry, faults) && !matches_any(entry, not_run) && matches_any(entry, ran);
  };
  CaseNames unlisted = faults;
  const bool has_format = std::ranges::any_of(lines_, &Line::is_format);
  std::string text = has_format ? "" : format("{}{}\n", kFormatWord, kFormatLine);
  for (const Line& line : lines_) {
    if (!line.entry.empty() && is_settled(line.entry)) continue;
    // It may be for another version of Deputy, but --known-failures refuses it. A run of all cases sets it aside.
    if (!line.entry.empty() && not_run.empty() && !matches_any(line.entry, ran)) text += "# no case matches: ";
    text += line.text + '\n';
    if (!line.entry.empty())
      std::erase_if(unlisted, [&](const std::string& name) { return matches(line.entry, name); });
  }
  for (const CaseResult& result : results.cases) {
    if (unlisted.contains(result.name)) text += format("{}  # {}\n", result.name, data::printable(result.message));
  }
  return text;
}

}  // namespace deputy::conformance
