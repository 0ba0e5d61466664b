#include <algorithm>

#include "deputy/data/text.h"
#include "deputy/report/matrix/matrix.h"

namespace deputy::report {
namespace {

using Support = SupportMatrix::Support;

constexpr size_t kMostSubjectsOfALimit = 6;

constexpr std::string_view kLegend = R"(
| Word | Meaning |
|---|---|
| yes | Every case passed |
| partly | It passed some cases, and declined the others |
| no | It declined every case that ran |
| **fails** | A case gave a wrong result or an error, or crashed. The cell says how many did |
| incomplete | None failed or was declined, but some did not run or were inconclusive |

A cell counts the cases that passed, of all that it has. Its numbers in parentheses are those of the limits below. An
empty cell has no cases.
)";

// A backend's words go into a code span, where not even an address becomes a link. They stay out of tables, since
// renderers disagree about a '|' in a span there.
std::string code_span(std::string_view words) {
  const std::string text = data::printable(words);
  std::string fence = "`";
  while (text.find(fence) != std::string::npos) fence += '`';
  const bool needs_room = text.empty() || fence.size() > 1 || text.front() == ' ' || text.back() == ' ';
  return format("{0}{1}{2}{1}{0}", fence, needs_room ? " " : "", text);
}

// For subjects and types, which are our own unless a merged file says otherwise.
std::string table_text(std::string_view words) {
  const std::string text = data::printable(words);
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto is_letter = [&](size_t at) { return at < text.size() && std::isalnum(static_cast<uint8_t>(text[at])); };
    const bool is_inert = text[i] == '/' || (text[i] == '_' && i > 0 && is_letter(i - 1) && is_letter(i + 1));
    if (std::ispunct(static_cast<uint8_t>(text[i])) && !is_inert) escaped += '\\';
    escaped += text[i];
  }
  return escaped;
}

std::string support_word(Support support) { return support == Support::fails ? "**fails**" : format("{}", support); }

std::string cell_text(const SupportMatrix::Cell& cell) {
  const Support support = cell.support();
  if (support == Support::not_run) return support_word(support);
  std::string text = support_word(support);
  if (support == Support::fails) text += format(" {}, passes", cell.failed + cell.crashed);
  text += format(" {}/{}", cell.passed, cell.ran + cell.not_run);
  std::vector<int> numbers;
  for (const int limit : cell.limits) numbers.push_back(limit + 1);
  return numbers.empty() ? text : format("{} ({})", text, join(numbers));
}

std::string matrix_table(const SupportMatrix& matrix, bool of_operators) {
  std::map<std::string, int> cases_of;  // by types
  for (const auto& [subject, row] : matrix.rows) {
    if (row.is_operator != of_operators) continue;
    for (const auto& [types, cell] : row.cells) cases_of[types] += cell.ran + cell.not_run;
  }
  if (cases_of.empty()) return "";
  std::vector<std::pair<std::string, int>> columns(cases_of.begin(), cases_of.end());
  std::ranges::stable_sort(columns, std::greater(), &std::pair<std::string, int>::second);

  std::string text =
      of_operators ? "\n## Operators\n\n| Operator | All types |" : "\n## Other cases\n\n| Cases | All types |";
  std::string rule = "\n|---|---|";
  for (const auto& column : columns) {
    text += format(" {} |", table_text(column.first));
    rule += "---|";
  }
  text += rule + '\n';
  for (const auto& [subject, row] : matrix.rows) {
    if (row.is_operator != of_operators) continue;
    text += format("| {} | {}{} |", table_text(subject), support_word(row.total.support()),
                   row.is_widened && row.total.passed > 0 ? ", widened" : "");
    for (const auto& column : columns) {
      const auto cell = row.cells.find(column.first);
      text += cell == row.cells.end() ? " |" : format(" {} |", cell_text(cell->second));
    }
    text += '\n';
  }
  return text;
}

std::string matrix_heading(const SupportMatrix& matrix) {
  const conformance::Results& results = matrix.results;
  std::string text = format("# Support matrix\n\n- Tested as: {}\n", code_span(results.backend));
  for (const conformance::BackendFacts& backend : results.facts.backends) {
    std::vector<std::string> devices(backend.devices.size());
    std::ranges::transform(backend.devices, devices.begin(), code_span);
    text += format("- Backend: {}, {}, {}\n", code_span(backend.name),
                   backend.version.empty() ? "no version stated" : "version " + code_span(backend.version),
                   devices.empty()       ? "no device listed"
                   : devices.size() == 1 ? "device " + devices[0]
                                         : "devices " + join(devices));
  }
  using enum conformance::Outcome;
  text += format("- Cases of Deputy " DEPUTY_VERSION
                 ": {} passed, {} failed, {} crashed, {} declined, {} inconclusive, {} not run\n",
                 results.count(passed), results.count(failed), results.count(crashed), results.count(declined),
                 results.count(inconclusive), matrix.not_run);
  if (results.facts.accuracy.exact) text += "- Checked with `--exact`\n";
  return text;
}

std::string widened_section(const conformance::Facts& facts) {
  std::string text;
  for (const std::string& widening : conformance::widenings(facts.accuracy))
    text += format("- {}\n", code_span(widening));
  if (!facts.are_recorded)
    text += "- Some results are in format 1, which records no version, no device, and no use of `--fp16`.\n";
  return "\n## Widened bounds\n\n" + (text.empty() ? "None.\n" : text);
}

std::string limits_section(const SupportMatrix& matrix) {
  if (matrix.limits.empty()) return "";
  std::string text =
      "\n## Limits\n\nThese are the backend's reasons for declining. Braces stand for what differs between cases.\n\n";
  int number = 0;
  for (const SupportMatrix::Limit& limit : matrix.limits) {
    std::vector<std::string> subjects(limit.subjects.size());
    std::ranges::transform(limit.subjects, subjects.begin(), table_text);
    const size_t count = subjects.size();
    subjects.resize(std::min(count, kMostSubjectsOfALimit));
    text += format("{}. {}: {} of {}{}\n", ++number, code_span(limit.text), count_of(limit.cases, "case"),
                   join(subjects), count > subjects.size() ? format(" and {} more", count - subjects.size()) : "");
  }
  return text;
}

std::string failures_section(const SupportMatrix& matrix) {
  std::string text;
  for (const auto& [subject, row] : matrix.rows) {
    for (const auto& [types, cell] : row.cells) {
      if (cell.first_fault == nullptr) continue;
      text += format("- {} {}: {}\n", code_span(cell.first_fault->name), cell.first_fault->outcome,
                     code_span(cell.first_fault->message));
    }
  }
  return text.empty() ? text : "\n## Failures\n\nThis is the first case of each cell that fails.\n\n" + text;
}

}  // namespace

std::string to_markdown(const SupportMatrix& matrix) {
  return matrix_heading(matrix) + std::string(kLegend) + widened_section(matrix.results.facts) +
         matrix_table(matrix, /*of_operators=*/true) + matrix_table(matrix, /*of_operators=*/false) +
         limits_section(matrix) + failures_section(matrix);
}

}  // namespace deputy::report
