#include "deputy/runtime/report.h"

#include <set>

#include "deputy/base/format.h"

namespace deputy {

std::string_view to_string(EventKind kind) {
  switch (kind) {
    case EventKind::load_failed: return "load_failed";
    case EventKind::unavailable: return "unavailable";
    case EventKind::claim_failed: return "claim_failed";
    case EventKind::claimed_nothing: return "claimed_nothing";
    case EventKind::compile_failed: return "compile_failed";
    case EventKind::run_failed: return "run_failed";
    case EventKind::wrong_result: return "wrong_result";
    case EventKind::not_verified: return "not_verified";
  }
  return "";
}

std::string to_string(const Event& event) {
  const std::set<std::string> successors(event.successors.begin(), event.successors.end());
  const std::string what = format("backend '{}' {}{}", event.backend, event.message,
                                  event.graph == 0 ? "" : format(" (in subgraph {})", event.graph));
  if (event.kind == EventKind::not_verified) return what;
  return format("{}; {}", what,
                successors.empty() ? "later backends take over" : "now on " + join(successors, " and "));
}

}  // namespace deputy
