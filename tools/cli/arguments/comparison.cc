#include "comparison.h"

#include <cmath>

#include "../outputs.h"
#include "deputy/platform/thread_pool.h"
#include "deputy/registry/checks.h"

namespace deputy::cli {

TestedBackendArguments::TestedBackendArguments(CLI::App& app, bool is_required) {
  const OptionGroup options(app);
  backends.declare_threads(app, "Give the backend N threads [1]");
  options.add("--reproducers", "FOLDER", reproducers, "Save what fails, with inputs and expected outputs");
  options.add("BACKEND", " ", backends.given, "A name or a plugin's path, with any options")
      ->expected(1)
      ->required(is_required);
}

ComparisonArguments::ComparisonArguments(CLI::App& app, int default_timeout_seconds)
    : timeout_seconds_(default_timeout_seconds) {
  const OptionGroup group(app);
  group.flag("--exact", exact_, "Allow quantized results no step of difference");
  group.flag("--fp16", half_, "Allow floats the rounding of 16-bit storage");
  group.add("--tolerances", "FILE", tolerances_, "Widen bounds, by lines such as: EXP int16 40");
  group.add("--timeout", "S", timeout_seconds_,
            format("Allow each call into the backend S seconds [{}]", default_timeout_seconds));
  group.add("-j,--jobs", "N", jobs_, "Use N processes at a time [one for each processor]")->check(at_least(1));
}

Status ComparisonArguments::check() const {
  DEPUTY_REQUIRE(std::isfinite(timeout_seconds_) && timeout_seconds_ > 0, "--timeout must be above 0");
  return {};
}

void ComparisonArguments::protect(OutputFiles& files) const { protect_inputs(tolerances_, files); }

Result<conformance::CheckSettings> ComparisonArguments::options(const BackendArguments& backends,
                                                                const Registry& registry) const {
  accuracy::Accuracy bounds{exact_, half_};
  for (const BackendChoice& choice : DEPUTY_TRY(parse_backend_list(backends.list()))) {
    const accuracy::Accuracy own = DEPUTY_TRY(accuracy_of(DEPUTY_TRY(options_of(choice))));
    bounds.half = bounds.half || own.half;
    accuracy::add_tolerances(bounds.tolerances, own.tolerances);
  }
  for (const std::string& path : tolerances_)
    accuracy::add_tolerances(bounds.tolerances, DEPUTY_TRY(accuracy::read_tolerances(path)));
  return conformance::CheckSettings{.registry = registry,
                                    .backends = backends.list(),
                                    .threads = backends.threads,
                                    .accuracy = bounds,
                                    .timeout_seconds = timeout_seconds_,
                                    .jobs = jobs_.value_or(ThreadPool::available_processors())};
}

}  // namespace deputy::cli
