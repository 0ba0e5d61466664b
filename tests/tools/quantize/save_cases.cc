// save_cases FOLDER: the small float32 conformance cases, as models with one invoke's inputs, for tests in Python.
#include <cstdio>

#include "deputy/conformance/conformance.h"

int main(int count, char** words) {
  if (count != 2) return 2;
  const deputy::Registry registry;
  for (const deputy::cases::Case& one : deputy::cases::all_cases()) {
    if (one.types != "float32" || one.subject.starts_with("life/") || one.subject.starts_with("large/")) continue;
    if (one.variant.starts_with("far/")) continue;  // no scale resolves their values
    deputy::OutputFiles files;
    const auto path = [&]() -> deputy::Result<std::string> {
      DEPUTY_TRY(files.reserve_folder(words[1]));
      const std::string model = DEPUTY_TRY(deputy::conformance::save_case(registry, one, 0, words[1], files));
      DEPUTY_TRY(files.commit());
      return model;
    }();
    std::puts(path.ok() ? deputy::format("{}\t{}", one.name(), *path).c_str() : path.error().message().c_str());
    if (!path.ok()) return 1;
  }
}
