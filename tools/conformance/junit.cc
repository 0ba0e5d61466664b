#include <map>

#include "deputy/conformance/results.h"
#include "deputy/data/text.h"

namespace deputy::conformance {
namespace {

std::string attribute(std::string_view text) {
  std::string escaped = "\"";
  for (const char c : data::printable(text)) {
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '"' ? "&quot;" : std::string(1, c);
  }
  // These two are valid in UTF-8, but not in XML.
  for (const char* forbidden : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) {
    for (size_t at = escaped.find(forbidden); at != std::string::npos; at = escaped.find(forbidden, at))
      escaped[at + 2] = '\xBD';
  }
  return escaped + '"';
}

struct Suite {
  std::string body;
  std::map<std::string_view, int> counts;
  int tests = 0;
  double seconds = 0;

  // `element` is empty for a pass.
  void add(std::string_view suite, std::string_view name, std::string_view element, std::string_view message,
           double time) {
    body += format("    <testcase classname={} name={} time=\"{:.6f}\"", attribute(suite), attribute(name), time);
    body += element.empty() ? "/>\n" : format("><{} message={}/></testcase>\n", element, attribute(message));
    ++counts[element];
    ++tests;
    seconds += time;
  }
};

}  // namespace

std::string to_junit(const Results& results) {
  std::map<std::string, Suite> suites;
  for (const CaseResult& result : results.cases) {
    const bool is_skipped = !result.is_fault() && result.outcome != Outcome::passed;
    const char* element = result.outcome == Outcome::passed   ? ""
                          : result.is_known || is_skipped     ? "skipped"
                          : result.outcome == Outcome::failed ? "failure"
                                                              : "error";
    const std::string prefix = result.is_known ? "known failure: "
                               : is_skipped    ? format("{}: ", to_string(result.outcome))
                                               : "";
    suites[result.subject].add(result.subject, result.name, element, prefix + result.message, result.seconds);
  }
  // A reader that counts only failures must come to the same verdict as the command.
  for (const std::string& entry : results.unexpected_passes)
    suites["run"].add("run", entry, "failure", "it is listed as a known failure, but passes", 0);
  if (results.count(Outcome::passed) == 0)
    suites["run"].add("run", "some case passes", "failure", "the backend passed no case", 0);

  // JUnit's schema has properties only for a suite, so each repeats them.
  std::string properties;
  for (const std::string& widening : widenings(results.facts.accuracy))
    properties += format("      <property name=\"widened\" value={}/>\n", attribute(widening));
  if (!properties.empty()) properties = format("    <properties>\n{}    </properties>\n", properties);

  std::string xml =
      format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name={}>\n", attribute(results.backend));
  for (auto& [name, suite] : suites) {
    xml += format(
        "  <testsuite name={} tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.6f}\">\n{}  "
        "</testsuite>\n",
        attribute(name), suite.tests, suite.counts["failure"], suite.counts["error"], suite.counts["skipped"],
        suite.seconds, properties + suite.body);
  }
  return xml + "</testsuites>\n";
}

}  // namespace deputy::conformance
