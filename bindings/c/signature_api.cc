// The exported functions on signatures.
#include "calls.h"
#include "tensorflow/lite/c/c_api_experimental.h"

using namespace deputy;
using namespace deputy::c;

struct TfLiteSignatureRunner {
  TfLiteInterpreter& interpreter;
  Runner runner;
  Entrance& entrance;
};

namespace {

template <class T, class Body>
T ask_runner(const TfLiteSignatureRunner* self, T on_failure, const Body& body,
             const char* function = __builtin_FUNCTION()) {
  return is_present(self, "signature runner", function) ? value_or<T>(on_failure, self->interpreter.reporter(), body)
                                                        : on_failure;
}

Status check_index(int index, int count, std::string_view noun) {
  DEPUTY_REQUIRE(index >= 0 && index < count, "{} {} does not exist: the signature has {}", noun, index,
                 count_of(count, noun));
  return {};
}

Result<std::string_view> checked(const char* name) {
  DEPUTY_REQUIRE(name != nullptr, "the name of an input or output is null");
  return name;
}

// As in TFLite, a model without signatures has one under this key, which is its main graph.
constexpr std::string_view kPlaceholderKey = "<placeholder signature>";

Result<Runner> find_runner(Interpreter& runtime, const char* key) {
  const std::vector<Signature>& signatures = runtime.model().signatures;
  if (signatures.empty() && (key == nullptr || key == kPlaceholderKey)) return runtime.subgraph_runner(0);
  return runtime.signature(key != nullptr ? key : signatures[0].key);
}

}  // namespace

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter* interpreter) {
  return ask(interpreter, -1,
             [](TfLiteInterpreter& self) { return static_cast<int32_t>(self.runtime().model().signatures.size()); });
}

const char* TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter* interpreter, int32_t index) {
  return ask<const char*>(interpreter, nullptr, [&](TfLiteInterpreter& self) -> Result<const char*> {
    return DEPUTY_TRY(item_at(std::span(self.runtime().model().signatures), index, "signature"))->key.c_str();
  });
}

TfLiteSignatureRunner* TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter* interpreter, const char* key) {
  return ask<TfLiteSignatureRunner*>(
      interpreter, nullptr, [&](TfLiteInterpreter& self) -> Result<TfLiteSignatureRunner*> {
        const Runner runner = DEPUTY_TRY(find_runner(self.runtime(), key));
        return new TfLiteSignatureRunner{self, runner, self.entrance(runner.graph_index())};
      });
}

void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner* self) { delete self; }

size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner* self) {
  return is_present(self, "signature runner") ? self->runner.input_count() : 0;
}

size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner* self) {
  return is_present(self, "signature runner") ? self->runner.output_count() : 0;
}

const char* TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner* self, int32_t index) {
  return ask_runner<const char*>(self, nullptr, [&]() -> Result<const char*> {
    DEPUTY_TRY(check_index(index, self->runner.input_count(), "input"));
    return self->runner.input_name(index).c_str();
  });
}

const char* TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner* self, int32_t index) {
  return ask_runner<const char*>(self, nullptr, [&]() -> Result<const char*> {
    DEPUTY_TRY(check_index(index, self->runner.output_count(), "output"));
    return self->runner.output_name(index).c_str();
  });
}

TfLiteTensor* TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner* self, const char* name) {
  return ask_runner<TfLiteTensor*>(self, nullptr, [&]() -> Result<TfLiteTensor*> {
    const int input = DEPUTY_TRY(self->runner.find_input(DEPUTY_TRY(checked(name))));
    return self->entrance.tensor(self->runner.input_tensor(input));
  });
}

const TfLiteTensor* TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner* self, const char* name) {
  return ask_runner<TfLiteTensor*>(self, nullptr, [&]() -> Result<TfLiteTensor*> {
    const int output = DEPUTY_TRY(self->runner.find_output(DEPUTY_TRY(checked(name))));
    return self->entrance.tensor(self->runner.output_tensor(output));
  });
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner* self, const char* name, const int* dims,
                                                    int32_t rank) {
  if (!is_present(self, "signature runner")) return kTfLiteError;
  return self->interpreter.change([&]() -> Status {
    return self->entrance.resize_input(self->runner, DEPUTY_TRY(self->runner.find_input(DEPUTY_TRY(checked(name)))),
                                       dims, rank);
  });
}

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner* self) {
  if (!is_present(self, "signature runner")) return kTfLiteError;
  return self->interpreter.change([&] { return self->entrance.allocate(); });
}

TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner* self) {
  return is_present(self, "signature runner") ? self->interpreter.invoke(self->entrance) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* self) {
  return is_present(self, "signature runner") ? self->interpreter.cancel() : kTfLiteError;
}
