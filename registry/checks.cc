#include "deputy/registry/checks.h"

#include "deputy/accuracy/default_check.h"
#include "deputy/cpu/backend.h"
#include "deputy/platform/processor.h"
#include "deputy/registry/loader.h"

namespace deputy {
namespace {

// No text can name the code of a backend that the application has registered, or a device that it has handed in.
std::function<std::string()> identify_later(const Launcher& launcher, const CheckedBackend& backend,
                                            const accuracy::Accuracy& accuracy) {
  const PluginFile* file = plugin_file_of(backend.table);
  if (has_handles(backend.options) || (file == nullptr && backend.remote == nullptr)) return [] { return ""; };

  std::string text =
      format("{}\n{}\n{}\n{}\n", DEPUTY_VERSION, backend.table.name, launcher.threads, processor_description());
  for (const BackendOption& option : backend.options.for_backend) text += format("{}={}\n", option.name, option.value);
  for (const accuracy::Tolerance& tolerance : accuracy.tolerances) text += to_string(tolerance) + '\n';
  if (backend.remote != nullptr) {
    text += format("{}\n{}", backend.options.isolation ? backend.options.isolation->via : "", backend.remote->text);
    return [text] { return text; };
  }
  return [text, registry = launcher.registry, path = file->path] {
    return is_unusable_after_fork(path) ? "" : text + identity_of(registry.describe(path)).text;
  };
}

}  // namespace

bool is_trusted(const Registry& registry, const std::string& name) {
  if (name != kCpu) return name == kReference;
  const Result<const DeputyBackend*> table = registry.find_backend(name);
  return table.ok() && *table == cpu::backend();
}

Result<accuracy::Accuracy> accuracy_of(const SplitOptions& options) {
  accuracy::Accuracy accuracy{options.is_exact, options.is_fp16};
  if (!options.verify_tolerances.empty())
    accuracy.tolerances = DEPUTY_TRY(accuracy::read_tolerances(options.verify_tolerances));
  return accuracy;
}

Result<accuracy::Accuracy> accuracy_of(const DeputyBackend& table, const SplitOptions& options) {
  accuracy::Accuracy accuracy = DEPUTY_TRY(accuracy_of(options));
  accuracy::add_tolerances(accuracy.tolerances, DEPUTY_TRY(accuracy::declared_tolerances(table)));
  return accuracy;
}

Result<std::shared_ptr<Verifier>> make_verifier(const Launcher& launcher, const CheckedBackend& backend) {
  accuracy::Accuracy accuracy = DEPUTY_TRY(accuracy_of(backend.table, backend.options));
  accuracy::MakeInstance make_instance = launcher.instances_of(backend.name, backend.options);
  if (backend.options.policy.verify_every > 0)
    return std::shared_ptr<Verifier>(std::make_shared<accuracy::OracleVerifier>(std::move(make_instance), accuracy));

  // Nobody has said how the device computes, and many use 16 bits without being asked.
  accuracy.is_half_assumed = !std::exchange(accuracy.half, true);
  const auto make_fast = [threads = launcher.threads, is_exact = accuracy.exact] {
    return instantiate(*cpu::backend(), {.for_backend = {{"exact", is_exact ? "true" : "false"}}}, threads);
  };
  return accuracy::make_default_verifier({launcher.model, std::move(make_instance), make_fast, accuracy,
                                          identify_later(launcher, backend, accuracy), backend.options.verify_cache});
}

}  // namespace deputy
