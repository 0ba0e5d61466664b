#include <algorithm>

#include "deputy/data/text.h"
#include "deputy/report/matrix/matrix.h"

namespace deputy::report {
namespace {

constexpr std::string_view kBetweenItems = " | ";

// A spreadsheet reads "=1+1" as a formula and "1.10" as a number, even in quotes, but not after an apostrophe. Where
// the list separator is a semicolon, it also starts a cell after each one of those.
std::string csv_text(std::string_view words) {
  std::string field = "\"";
  bool starts_cell = true;
  for (const char c : data::printable(words)) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (starts_cell && c != ' ' && !is_letter) field += '\'';
    starts_cell = c == ';' || (starts_cell && c == ' ');
    field.append(c == '"' ? 2 : 1, c);
  }
  return field + '"';
}

// The fields that are the same in every record, so that the files of several backends can be joined.
std::string run_fields(const conformance::Results& results) {
  std::vector<std::string> names, versions, devices;
  for (const conformance::BackendFacts& backend : results.facts.backends) {
    names.push_back(backend.name);
    versions.push_back(backend.version);
    devices.push_back(join(backend.devices));
  }
  std::vector<std::string> widened = conformance::widenings(results.facts.accuracy);
  if (!results.facts.are_recorded) widened.emplace_back("format 1 does not record --fp16");
  return format("{},{},{},{},{}", csv_text(join(widened, kBetweenItems)), csv_text(results.backend),
                csv_text(join(names, kBetweenItems)), csv_text(join(versions, kBetweenItems)),
                csv_text(join(devices, kBetweenItems)));
}

}  // namespace

std::string to_csv(const SupportMatrix& matrix) {
  const std::string shared = run_fields(matrix.results);
  std::string text =
      "kind,subject,types,support,passed,failed,crashed,declined,inconclusive,not_run,limits,widened,tested_as,"
      "backend,version,devices\r\n";
  for (const auto& [subject, row] : matrix.rows) {
    for (const auto& [types, cell] : row.cells) {
      std::vector<std::string_view> limits;
      for (const int limit : cell.limits) limits.emplace_back(matrix.limits[limit].text);
      text += format("{},{},{},{},{},{},{},{},{},{},{},{}\r\n", row.is_operator ? "operator" : "other",
                     csv_text(subject), csv_text(types), cell.support(), cell.passed, cell.failed, cell.crashed,
                     cell.declined, cell.inconclusive, cell.not_run, csv_text(join(limits, kBetweenItems)), shared);
    }
  }
  // Without a byte order mark, Excel takes UTF-8 for the system's code page.
  const bool is_ascii = std::ranges::all_of(text, [](char c) { return static_cast<uint8_t>(c) < 0x80; });
  return is_ascii ? text : "\xEF\xBB\xBF" + text;
}

}  // namespace deputy::report
