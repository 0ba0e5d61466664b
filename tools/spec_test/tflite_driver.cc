#include <array>
#include <cstdio>

#include "deputy/data/text.h"
#include "deputy/drivers/drivers.h"
#include "deputy/drivers/library.h"
#include "deputy/platform/mapped_file.h"
#include "deputy/tflite/structs.h"
#include "tensorflow/lite/c/c_api_experimental.h"

namespace deputy::drivers {
namespace {

// Only functions touch a tensor, as the layout of its struct depends on how a library was built.
struct Api {
  Library library;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name of a member
#define DEPUTY_IMPORT(name) decltype(&TfLite##name) name = library.find<decltype(TfLite##name)>("TfLite" #name)
  DEPUTY_IMPORT(ModelCreateWithErrorReporter);
  DEPUTY_IMPORT(ModelDelete);
  DEPUTY_IMPORT(InterpreterOptionsCreate);
  DEPUTY_IMPORT(InterpreterOptionsDelete);
  DEPUTY_IMPORT(InterpreterOptionsSetErrorReporter);
  DEPUTY_IMPORT(InterpreterOptionsSetNumThreads);
  DEPUTY_IMPORT(InterpreterCreate);
  DEPUTY_IMPORT(InterpreterDelete);
  DEPUTY_IMPORT(InterpreterGetInputTensorCount);
  DEPUTY_IMPORT(InterpreterGetOutputTensorCount);
  DEPUTY_IMPORT(InterpreterGetInputTensor);
  DEPUTY_IMPORT(InterpreterGetOutputTensor);
  DEPUTY_IMPORT(InterpreterResizeInputTensor);
  DEPUTY_IMPORT(InterpreterAllocateTensors);
  DEPUTY_IMPORT(InterpreterResetVariableTensors);
  DEPUTY_IMPORT(InterpreterInvoke);
  DEPUTY_IMPORT(InterpreterGetSignatureCount);
  DEPUTY_IMPORT(InterpreterGetSignatureKey);
  DEPUTY_IMPORT(InterpreterGetSignatureRunner);
  DEPUTY_IMPORT(SignatureRunnerDelete);
  DEPUTY_IMPORT(SignatureRunnerGetInputCount);
  DEPUTY_IMPORT(SignatureRunnerGetOutputCount);
  DEPUTY_IMPORT(SignatureRunnerGetInputName);
  DEPUTY_IMPORT(SignatureRunnerGetOutputName);
  DEPUTY_IMPORT(SignatureRunnerGetInputTensor);
  DEPUTY_IMPORT(SignatureRunnerGetOutputTensor);
  DEPUTY_IMPORT(SignatureRunnerResizeInputTensor);
  DEPUTY_IMPORT(SignatureRunnerAllocateTensors);
  DEPUTY_IMPORT(SignatureRunnerInvoke);
  DEPUTY_IMPORT(TensorName);
  DEPUTY_IMPORT(TensorType);
  DEPUTY_IMPORT(TensorNumDims);
  DEPUTY_IMPORT(TensorDim);
  DEPUTY_IMPORT(TensorByteSize);
  DEPUTY_IMPORT(TensorData);
  DEPUTY_IMPORT(TensorQuantizationParams);
  DEPUTY_IMPORT(TensorRealloc);
  DEPUTY_IMPORT(TensorCopyFromBuffer);
#undef DEPUTY_IMPORT
};

// Goes through a signature runner, or through the interpreter itself for a model without signatures.
class TfLiteDriver final : public Driver {
 public:
  TfLiteDriver(Api api, int threads) : api_(std::move(api)), threads_(threads) {}

 private:
  static void note(void* self, const char* pattern, va_list arguments) {
    std::array<char, 1024> text{};
    std::vsnprintf(text.data(), text.size(), pattern, arguments);
    static_cast<TfLiteDriver*>(self)->messages_.emplace_back(data::trim(text.data()));
  }

  Status check(bool succeeded, std::string_view action) {
    const std::string causes = join(std::exchange(messages_, {}), "; ");
    DEPUTY_REQUIRE(succeeded, "the TFLite library cannot {}{}{}", action, causes.empty() ? "" : ": ", causes);
    return {};
  }

  const char* input_name(int index) const { return api_.SignatureRunnerGetInputName(runner_.get(), index); }
  const char* output_name(int index) const { return api_.SignatureRunnerGetOutputName(runner_.get(), index); }

  TfLiteTensor* input_tensor(int index) const {
    return runner_ ? api_.SignatureRunnerGetInputTensor(runner_.get(), input_name(index))
                   : api_.InterpreterGetInputTensor(interpreter_.get(), index);
  }

  const TfLiteTensor* output_tensor(int index) const {
    return runner_ ? api_.SignatureRunnerGetOutputTensor(runner_.get(), output_name(index))
                   : api_.InterpreterGetOutputTensor(interpreter_.get(), index);
  }

  // Without a name, the port has its tensor's.
  Result<Port> describe(const TfLiteTensor* tensor, const char* name = nullptr) const {
    DEPUTY_REQUIRE(tensor, "an input or output of the model is not a tensor");
    const char* tensor_name = api_.TensorName(tensor) ? api_.TensorName(tensor) : "";
    const std::optional<ElementType> type = tflite::from_c(api_.TensorType(tensor));
    DEPUTY_REQUIRE(type, "tensor '{}' has an unknown type", tensor_name);
    std::vector<int32_t> dims;
    for (int axis = 0; axis < api_.TensorNumDims(tensor); ++axis) dims.push_back(api_.TensorDim(tensor, axis));
    const auto checked_shape = DEPUTY_TRY(Shape::checked(dims));
    return Port{name ? name : tensor_name, tensor_name, *type, checked_shape};
  }

  Status create_interpreter(const std::string& path) {
    runner_.reset();
    interpreter_.reset();
    model_.reset();
    file_ = DEPUTY_TRY(MappedFile::open(path));
    const Bytes bytes = file_->bytes();
    model_ = own(api_.ModelCreateWithErrorReporter(bytes.data(), bytes.size(), note, this), api_.ModelDelete);
    DEPUTY_TRY(check(model_ != nullptr, "read " + path));
    const auto options = own(api_.InterpreterOptionsCreate(), api_.InterpreterOptionsDelete);
    api_.InterpreterOptionsSetNumThreads(options.get(), threads_);
    api_.InterpreterOptionsSetErrorReporter(options.get(), note, this);
    interpreter_ = own(api_.InterpreterCreate(model_.get(), options.get()), api_.InterpreterDelete);
    must_allocate_ = true;
    return check(interpreter_ != nullptr, "load " + path);
  }

  Result<Loaded> load(const std::string& path, const std::string& signature) override {
    DEPUTY_TRY(create_interpreter(path));
    TfLiteInterpreter* interpreter = interpreter_.get();
    std::vector<std::string> keys;
    for (int i = 0; i < api_.InterpreterGetSignatureCount(interpreter); ++i) {
      keys.emplace_back(api_.InterpreterGetSignatureKey(interpreter, i));
    }
    Loaded loaded{DEPUTY_TRY(choose_signature(keys, signature))};
    int input_count = api_.InterpreterGetInputTensorCount(interpreter);
    int output_count = api_.InterpreterGetOutputTensorCount(interpreter);
    if (!keys.empty()) {
      runner_ =
          own(api_.InterpreterGetSignatureRunner(interpreter, loaded.signature.c_str()), api_.SignatureRunnerDelete);
      DEPUTY_TRY(check(runner_ != nullptr, format("open signature '{}'", loaded.signature)));
      input_count = static_cast<int>(api_.SignatureRunnerGetInputCount(runner_.get()));
      output_count = static_cast<int>(api_.SignatureRunnerGetOutputCount(runner_.get()));
    }
    for (int i = 0; i < input_count; ++i) {
      loaded.inputs.push_back(DEPUTY_TRY(describe(input_tensor(i), runner_ ? input_name(i) : nullptr)));
    }
    for (int i = 0; i < output_count; ++i) {
      loaded.outputs.push_back(DEPUTY_TRY(describe(output_tensor(i), runner_ ? output_name(i) : nullptr)));
    }
    return loaded;
  }

  Status resize(int input, const Shape& shape) override {
    must_allocate_ = true;
    const TfLiteStatus status =
        runner_ ? api_.SignatureRunnerResizeInputTensor(runner_.get(), input_name(input), shape.begin(), shape.rank())
                : api_.InterpreterResizeInputTensor(interpreter_.get(), input, shape.begin(), shape.rank());
    return check(status == kTfLiteOk, format("resize input '{}' to {}", inputs()[input].name, shape));
  }

  Status allocate() {
    const TfLiteStatus status = runner_ ? api_.SignatureRunnerAllocateTensors(runner_.get())
                                        : api_.InterpreterAllocateTensors(interpreter_.get());
    DEPUTY_TRY(check(status == kTfLiteOk, "allocate tensors"));
    must_allocate_ = false;
    // This call is for the main graph, whose variables have no memory while a signature runs another graph.
    if (runner_ && api_.InterpreterGetSignatureCount(interpreter_.get()) > 1) return {};
    return check(api_.InterpreterResetVariableTensors(interpreter_.get()) == kTfLiteOk, "reset variables");
  }

  Status feed(int input, const data::Array& value) {
    if (value.bytes.empty()) return {};
    TfLiteTensor* tensor = input_tensor(input);
    if (value.type == ElementType::string) api_.TensorRealloc(value.bytes.size(), tensor);
    return check(api_.TensorCopyFromBuffer(tensor, value.bytes.data(), value.bytes.size()) == kTfLiteOk,
                 format("set input '{}'", inputs()[input].name));
  }

  Result<Output> copy_output(const TfLiteTensor* tensor) const {
    const Port port = DEPUTY_TRY(describe(tensor));
    const TfLiteQuantizationParams quantization = api_.TensorQuantizationParams(tensor);
    Output output{{port.type, port.shape}, quantization.scale, quantization.zero_point};
    if (const auto* data = static_cast<const std::byte*>(api_.TensorData(tensor))) {
      output.array.bytes.assign(data, data + api_.TensorByteSize(tensor));
    }
    return output;
  }

  Result<std::vector<Output>> run(const std::vector<data::Array>& values) override {
    if (must_allocate_) DEPUTY_TRY(allocate());
    for (int i = 0; i < std::ssize(values); ++i) DEPUTY_TRY(feed(i, values[i]));
    const TfLiteStatus status =
        runner_ ? api_.SignatureRunnerInvoke(runner_.get()) : api_.InterpreterInvoke(interpreter_.get());
    DEPUTY_TRY(check(status == kTfLiteOk, "invoke the model"));
    std::vector<Output> results;
    for (int i = 0; i < std::ssize(outputs()); ++i) results.push_back(DEPUTY_TRY(copy_output(output_tensor(i))));
    return results;
  }

  Api api_;
  int threads_;
  std::vector<std::string> messages_;  // the library's, since the last check
  std::shared_ptr<const MappedFile> file_;
  Owned<TfLiteModel> model_;
  Owned<TfLiteInterpreter> interpreter_;
  Owned<TfLiteSignatureRunner> runner_;
  bool must_allocate_ = true;
};

}  // namespace

Result<std::unique_ptr<Driver>> make_tflite_driver(const std::string& library, int threads) {
  // The program may export TfLite* functions for the delegates that it hosts. The library must call its own.
  Api api{DEPUTY_TRY(Library::open(library, {.prefers_own_symbols = true}))};
  DEPUTY_TRY(api.library.check_complete("TFLite's C API"));
  return std::make_unique<TfLiteDriver>(std::move(api), threads);
}

}  // namespace deputy::drivers
