// What a report says of a check beside its results: which backends were tried, and to what bounds they were held.
#pragma once

#include "deputy/conformance/harness/tested_backends.h"

namespace deputy::conformance {

struct BackendFacts {
  std::string name;
  std::string version;               // empty if it states none
  std::vector<std::string> devices;  // all that it lists; its options may choose among them

  bool operator==(const BackendFacts&) const = default;
};

struct Facts {
  std::vector<BackendFacts> backends;
  Accuracy accuracy;         // the settings', with the tolerances that the backends declare
  bool are_recorded = true;  // false if some results come from a file that does not hold these facts

  // Makes these the facts of two runs together, whose bounds are the wider of each.
  void add(const Facts& other);
};

// Asks a child process, so that no backend is loaded in this one. A backend that crashes or hangs there is no error,
// since the checks report that: the result then lacks what it did not tell.
Result<Facts> ask_for_facts(const CheckSettings& settings);

// A line for each bound that is wider than the default.
std::vector<std::string> widenings(const Accuracy& accuracy);

}  // namespace deputy::conformance
