// Runs the generated cases on a backend, each in a child process and with no fallback.
#pragma once

#include "deputy/cases/cases.h"
#include "deputy/conformance/results.h"
#include "deputy/platform/output_file.h"

namespace deputy::conformance {

// A pattern is a glob over a case's whole name, or the beginning of one up to a slash.
bool matches(std::string_view pattern, const std::string& name);

struct Selection {
  std::vector<std::string> filters;  // none means all
  std::vector<std::string> excluded;
  Shard shard;
};

// Fails if a filter matches nothing.
Result<std::vector<cases::Case>> select_cases(const Selection& selection);

// "I/N", where I counts from 1 or from 0. Without a text, what $GTEST_SHARD_INDEX and $GTEST_TOTAL_SHARDS say.
Result<Shard> parse_shard(std::string_view text);

// In the order of `chosen`. `on_result` is told of each as it ends.
Result<std::vector<CaseResult>> run_cases(const CheckSettings& settings, const std::vector<cases::Case>& chosen,
                                          const std::function<void(const CaseResult&)>& on_result = {});

// The indices of up to `most` faults. They are taken in turn from each subject, and within it from each set of types,
// so that one fault with many cases does not crowd out the others.
std::vector<size_t> choose_faults(const std::vector<CaseResult>& results, size_t most);

// Adds a case's model, and the inputs and right outputs of its invokes up to `invoke`, or else of all. Gives the
// model's path.
Result<std::string> save_case(const Registry& registry, const cases::Case& chosen, std::optional<int> invoke,
                              const std::string& folder, OutputFiles& files);

}  // namespace deputy::conformance
