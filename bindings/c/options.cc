#include "options.h"

#include "tensorflow/lite/c/c_api_experimental.h"

using deputy::Node;
using deputy::OpCode;
using deputy::Status;
using deputy::c::is_present;
using deputy::tflite::KernelCallbacks;
using Options = TfLiteInterpreterOptions;

namespace {

template <class Change>
void change(Options* options, const Change& body, const char* function = __builtin_FUNCTION()) {
  if (!is_present(options, "options handle", function)) return;
  const Status status = deputy::guarded(body).within("{}", function);
  if (options->mistake.ok()) options->mistake = status;
}

Status add_kernel(Options& options, int code, const char* name, const KernelCallbacks& callbacks, int min_version,
                  int max_version) {
  DEPUTY_REQUIRE(code != kTfLiteBuiltinCustom || name != nullptr, "the custom operator's name is null");
  DEPUTY_REQUIRE(!to_string(static_cast<OpCode>(code)).empty(), "operator code {} is unknown", code);
  DEPUTY_REQUIRE(min_version <= max_version, "there is no version from {} to {}", min_version, max_version);
  options.added_kernels.emplace_back(
      [=, custom_name = std::string(code == kTfLiteBuiltinCustom ? name : "")](const Node& node) {
        const bool is_operator =
            node.code == static_cast<OpCode>(code) && (node.code != OpCode::custom || node.custom_name == custom_name);
        return is_operator && min_version <= node.version && node.version <= max_version ? std::optional(callbacks)
                                                                                         : std::nullopt;
      });
  return {};
}

template <class Registration, class Code>
Options::Resolver resolver_for(const Registration* (*find_builtin)(void*, Code, int),
                               const Registration* (*find_custom)(void*, const char*, int), void* user_data) {
  return [=](const Node& node) -> std::optional<KernelCallbacks> {
    const Registration* found = nullptr;
    if (node.code != OpCode::custom && find_builtin != nullptr)
      found = find_builtin(user_data, static_cast<Code>(node.code), node.version);
    if (node.code == OpCode::custom && find_custom != nullptr)
      found = find_custom(user_data, node.custom_name.c_str(), node.version);
    if (found == nullptr) return std::nullopt;
    if constexpr (std::is_same_v<Registration, TfLiteOperator>) {
      return KernelCallbacks(*found);
    } else {
      return KernelCallbacks(found);
    }
  };
}

template <class Registration, class Code>
void set_resolver(Options* options, const Registration* (*find_builtin)(void*, Code, int),
                  const Registration* (*find_custom)(void*, const char*, int), void* user_data,
                  const char* function = __builtin_FUNCTION()) {
  const auto body = [&] {
    options->resolver = resolver_for(find_builtin, find_custom, user_data);
    return Status();
  };
  change(options, body, function);
}

template <class Registration>
using FindBuiltin = const Registration* (*)(void*, TfLiteBuiltinOperator, int);
template <class Registration>
using FindCustom = const Registration* (*)(void*, const char*, int);
using FindOpaqueBuiltin = const TfLiteOperator* (*)(void*, int, int);

}  // namespace

std::optional<KernelCallbacks> Options::find_kernel(const Node& node) const {
  std::optional<KernelCallbacks> found = resolver ? resolver(node) : std::nullopt;
  for (auto added = added_kernels.rbegin(); !found && added != added_kernels.rend(); ++added) found = (*added)(node);
  return found;
}

Options* TfLiteInterpreterOptionsCreate() { return new (std::nothrow) Options; }

Options* TfLiteInterpreterOptionsCopy(const Options* options) {
  if (!is_present(options, "options handle")) return nullptr;
  return deputy::c::value_or<Options*>(nullptr, options->reporter,
                                       [&]() -> deputy::Result<Options*> { return new Options(*options); });
}

void TfLiteInterpreterOptionsDelete(Options* options) { delete options; }

void TfLiteInterpreterOptionsSetNumThreads(Options* options, int32_t threads) {
  if (is_present(options, "options handle")) options->threads = threads;
}

void TfLiteInterpreterOptionsSetErrorReporter(Options* options, DeputyErrorReporter reporter, void* user_data) {
  if (is_present(options, "options handle")) options->reporter = {reporter, user_data};
}

void TfLiteInterpreterOptionsSetUseNNAPI(Options* options, bool enable) {
  if (is_present(options, "options handle")) options->use_nnapi = enable;
}

void TfLiteInterpreterOptionsSetEnableDelegateFallback(Options* options, bool enable) {
  if (is_present(options, "options handle")) options->delegate_fallback = enable;
}

void TfLiteInterpreterOptionsSetTelemetryProfiler(Options* options, TfLiteTelemetryProfilerStruct* profiler) {
  if (is_present(options, "options handle")) options->profiler = profiler;
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(Options* options, bool enable) {
  if (!is_present(options, "options handle")) return kTfLiteError;
  options->can_cancel = enable;
  return kTfLiteOk;
}

void TfLiteInterpreterOptionsAddDelegate(Options* options, TfLiteDelegate* delegate) {
  change(options, [&] {
    options->delegates.push_back(delegate);
    return Status();
  });
}

void TfLiteInterpreterOptionsAddOperator(Options* options, TfLiteOperator* op) {
  change(options, [&]() -> Status {
    DEPUTY_REQUIRE(op != nullptr, "the operator is null");
    return add_kernel(*options, op->code, op->custom_name, KernelCallbacks(*op), op->version, op->version);
  });
}

void TfLiteInterpreterOptionsAddRegistrationExternal(Options* options, TfLiteOperator* op) {
  TfLiteInterpreterOptionsAddOperator(options, op);
}

void TfLiteInterpreterOptionsAddBuiltinOp(Options* options, TfLiteBuiltinOperator op,
                                          const TfLiteRegistration* registration, int32_t min_version,
                                          int32_t max_version) {
  change(options, [&]() -> Status {
    DEPUTY_REQUIRE(registration != nullptr, "the registration is null");
    return add_kernel(*options, op, nullptr, KernelCallbacks(registration), min_version, max_version);
  });
}

void TfLiteInterpreterOptionsAddCustomOp(Options* options, const char* name, const TfLiteRegistration* registration,
                                         int32_t min_version, int32_t max_version) {
  change(options, [&]() -> Status {
    DEPUTY_REQUIRE(registration != nullptr, "the registration is null");
    return add_kernel(*options, kTfLiteBuiltinCustom, name, KernelCallbacks(registration), min_version, max_version);
  });
}

void TfLiteInterpreterOptionsSetOpResolver(Options* options, FindBuiltin<TfLiteRegistration> find_builtin,
                                           FindCustom<TfLiteRegistration> find_custom, void* user_data) {
  set_resolver(options, find_builtin, find_custom, user_data);
}

void TfLiteInterpreterOptionsSetOpResolverV3(Options* options, FindBuiltin<TfLiteRegistration_V3> find_builtin,
                                             FindCustom<TfLiteRegistration_V3> find_custom, void* user_data) {
  set_resolver(options, find_builtin, find_custom, user_data);
}

void TfLiteInterpreterOptionsSetOpResolverV2(Options* options, FindBuiltin<TfLiteRegistration_V2> find_builtin,
                                             FindCustom<TfLiteRegistration_V2> find_custom, void* user_data) {
  set_resolver(options, find_builtin, find_custom, user_data);
}

void TfLiteInterpreterOptionsSetOpResolverV1(Options* options, FindBuiltin<TfLiteRegistration_V1> find_builtin,
                                             FindCustom<TfLiteRegistration_V1> find_custom, void* user_data) {
  set_resolver(options, find_builtin, find_custom, user_data);
}

void TfLiteInterpreterOptionsSetOpResolverExternal(Options* options, FindOpaqueBuiltin find_builtin,
                                                   FindCustom<TfLiteOperator> find_custom, void* user_data) {
  set_resolver(options, find_builtin, find_custom, user_data);
}

void TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(Options* options, FindOpaqueBuiltin find_builtin,
                                                               FindCustom<TfLiteOperator> find_custom,
                                                               FindBuiltin<TfLiteRegistration> then_builtin,
                                                               FindCustom<TfLiteRegistration> then_custom,
                                                               void* user_data) {
  change(options, [&] {
    options->resolver = [first = resolver_for(find_builtin, find_custom, user_data),
                         second = resolver_for(then_builtin, then_custom, user_data)](const Node& node) {
      const std::optional<KernelCallbacks> found = first(node);
      return found ? found : second(node);
    };
    return Status();
  });
}
