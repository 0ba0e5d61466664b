#include "deputy/report/matrix/limits.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "deputy/accuracy/tolerances.h"

namespace deputy::report {
namespace {

constexpr size_t kMostExamples = 3;

enum class PartKind { fixed, number, shape, quoted, op };

struct ReasonPart {
  PartKind kind;
  std::string_view text;
};

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_word(char c) { return is_decimal_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

// A case of several nodes puts "node 3 (ADD): " in front.
std::string_view without_node(std::string_view reason) {
  const size_t end = reason.find("): ");
  const bool has_node = reason.starts_with("node ") && end != std::string_view::npos && is_decimal_digit(reason[5]) &&
                        reason.find(':') == end + 1;
  return has_node ? reason.substr(end + 3) : reason;
}

// The part with which `rest` begins. A number may be "-1.5e-07" or "3x3", but the digits of "int8" are not one.
ReasonPart first_part(std::string_view rest, bool follows_word) {
  const auto has_digit_at = [&](size_t i) { return i < rest.size() && is_decimal_digit(rest[i]); };
  if (const size_t end = rest.find_first_not_of("0123456789-, ", 1);
      rest[0] == '[' && end != std::string_view::npos && rest[end] == ']')
    return {PartKind::shape, rest.substr(0, end + 1)};
  if (const size_t end = rest[0] == '\'' && !follows_word ? rest.find('\'', 1) : std::string_view::npos;
      end != std::string_view::npos)
    return {PartKind::quoted, rest.substr(0, end + 1)};
  const bool is_number = has_digit_at(0) || (rest[0] == '-' && !follows_word && has_digit_at(1));
  if (!is_number && !is_in_word(rest[0])) return {PartKind::fixed, rest.substr(0, 1)};
  size_t end = 1;
  const auto continues_number = [&] {
    return is_number && has_digit_at(end + 1) &&
           (rest[end] == '.' || (rest[end - 1] == 'e' && (rest[end] == '-' || rest[end] == '+')));
  };
  while (end < rest.size() && (is_in_word(rest[end]) || continues_number())) ++end;
  const std::string_view word = rest.substr(0, end);
  const bool is_operator = word[0] >= 'A' && word[0] <= 'Z' && accuracy::is_operator_name(word);
  return {is_number ? PartKind::number : is_operator ? PartKind::op : PartKind::fixed, word};
}

std::vector<ReasonPart> parts_of(std::string_view reason) {
  std::vector<ReasonPart> parts;
  for (size_t at = 0; at < reason.size(); at += parts.back().text.size())
    parts.push_back(first_part(reason.substr(at), at > 0 && is_in_word(reason[at - 1])));
  return parts;
}

std::string summary_of(PartKind kind, const std::set<std::string_view>& values) {
  if (values.size() == 1) return std::string(*values.begin());
  if (kind == PartKind::op) return "{the operator}";
  std::map<double, std::string_view> numbers;
  for (const std::string_view text : values) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc() && end == text.data() + text.size()) numbers.emplace(value, text);
  }
  if (numbers.size() == values.size())
    return format("{{{} {} {}}}", numbers.begin()->second, values.size() == 2 ? "or" : "to", numbers.rbegin()->second);
  std::vector<std::string_view> examples(values.begin(), values.end());
  examples.resize(std::min(examples.size(), kMostExamples));
  return format("{{{}{}}}", join(examples, " or "), values.size() > kMostExamples ? " or others" : "");
}

struct ReasonGroup {
  std::vector<PartKind> kinds;
  std::vector<std::set<std::string_view>> values;  // of each part
  std::vector<size_t> members;
};

}  // namespace

GroupedReasons group_reasons(std::span<const std::string> reasons) {
  std::map<std::vector<std::pair<PartKind, std::string_view>>, ReasonGroup> by_pattern;
  for (size_t i = 0; i < reasons.size(); ++i) {
    const std::vector<ReasonPart> parts = parts_of(without_node(reasons[i]));
    decltype(by_pattern)::key_type pattern;
    for (const auto& [kind, text] : parts) pattern.emplace_back(kind, kind == PartKind::fixed ? text : "");
    ReasonGroup& group = by_pattern[pattern];
    group.kinds.resize(parts.size());
    group.values.resize(parts.size());
    for (size_t j = 0; j < parts.size(); ++j) {
      group.kinds[j] = parts[j].kind;
      group.values[j].insert(parts[j].text);
    }
    group.members.push_back(i);
  }

  std::vector<const ReasonGroup*> groups;
  groups.reserve(by_pattern.size());
  for (const auto& entry : by_pattern) groups.push_back(&entry.second);
  std::ranges::stable_sort(groups, std::greater(), [](const ReasonGroup* group) { return group->members.size(); });
  GroupedReasons result{{}, std::vector<int>(reasons.size())};
  for (const ReasonGroup* group : groups) {
    for (const size_t member : group->members) result.limit_of[member] = static_cast<int>(result.limits.size());
    std::string& text = result.limits.emplace_back();
    for (size_t j = 0; j < group->kinds.size(); ++j) text += summary_of(group->kinds[j], group->values[j]);
  }
  return result;
}

}  // namespace deputy::report
