#include "deputy/report/reports.h"
#include "deputy/report/text/table.h"
#include "deputy/report/text/words.h"

namespace deputy::report {
namespace {

std::string option_table(const std::vector<OptionInfo>& options) {
  Table table({"option", "type", "default", "meaning"});
  for (const OptionInfo& option : options) {
    const std::string type = option.choices.empty() ? option.type : join(option.choices, "|");
    table.add({option.name, type, option.default_value, option.help});
  }
  return table.render();
}

}  // namespace

std::string to_text(const BackendsReport& report) {
  std::string text;
  for (const BackendInfo& backend : report.backends) {
    text += line("{}{}{}: {}", backend.name, backend.version.empty() ? "" : " ", backend.version,
                 backend.available ? "available" : "not available");
    if (!backend.description.empty()) text += line("  {}", backend.description);
    if (!backend.problem.empty()) text += line("  reason: {}", backend.problem);
    if (!backend.origin.empty()) text += line("  origin: {}", backend.origin);
    for (size_t i = 0; i < backend.devices.size(); ++i) text += line("  device {}: {}", i, backend.devices[i]);
    text += option_table(backend.options) + '\n';
  }
  text += "auto: each of them where it is measured to be fastest\n" + option_table(auto_options()) + '\n';
  return text + "Options that every backend takes, as in --backends NAME:OPTION=VALUE\n" +
         option_table(report.runtime_options);
}

}  // namespace deputy::report
