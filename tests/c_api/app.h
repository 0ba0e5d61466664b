// An application of the C API, for tests that run on Deputy's library and on a stock one alike.
#pragma once

#include "deputy/ops/binary.h"
#include "deputy/testing/support.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/c_api_opaque.h"

namespace deputy::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Floats = std::vector<float>;
using Ints = std::vector<int>;

bool is_stock();

// A difference that we intend. docs/c-api.md lists them.
template <class T>
T ours_or_stock(T ours, T stock) {
  return is_stock() ? std::move(stock) : std::move(ours);
}

#define SKIP_ON_STOCK(why) \
  if (is_stock()) GTEST_SKIP() << "stock TFLite " why

#define EXPECT_REFUSAL(call, failure, text) \
  EXPECT_EQ(call, failure);                 \
  EXPECT_THAT(reported(), HasSubstr(text))

Ints items(const TfLiteIntArray* array);
TfLiteIntArray* array_of(const Ints& values);

template <class T = float>
std::vector<T> read(const TfLiteTensor* tensor) {
  std::vector<T> values(TfLiteTensorByteSize(tensor) / sizeof(T));
  EXPECT_EQ(TfLiteTensorCopyToBuffer(tensor, values.data(), values.size() * sizeof(T)), kTfLiteOk);
  return values;
}

TfLiteStatus write(TfLiteTensor* tensor, const Floats& values);

// Node i adds 2^i to float32[2]. Tensor 0 is the input; node i reads the constant 2i + 1 and writes 2i + 2.
Model additions(int nodes);

// One custom node from float32[2] to a tensor like `output`.
Model custom_node(const std::string& name, const ops::OutputType& output = {.shape = {2}});

// Adds 1 to its second input while that is below its first, in subgraph 2, and then adds the two.
Model counting_loop();

class App : public ::testing::Test {
 protected:
  App();
  ~App() override;

  static void record(void* self, const char* pattern, va_list arguments);
  std::string reported() { return std::exchange(reported_, ""); }  // since the last call

  // From a copy of the options, and with every other handle deleted.
  void open(const Model& source, decltype(&TfLiteInterpreterCreate) create = TfLiteInterpreterCreate);
  void close() { TfLiteInterpreterDelete(std::exchange(interpreter, nullptr)); }
  void TearDown() override { close(); }  // while a test's delegates still live

  TfLiteTensor* input(int index = 0) { return TfLiteInterpreterGetInputTensor(interpreter, index); }
  const TfLiteTensor* output(int index = 0) { return TfLiteInterpreterGetOutputTensor(interpreter, index); }
  TfLiteStatus allocate() { return TfLiteInterpreterAllocateTensors(interpreter); }
  TfLiteStatus invoke() { return TfLiteInterpreterInvoke(interpreter); }
  TfLiteStatus apply(TfLiteDelegate* delegate) {
    return TfLiteInterpreterModifyGraphWithDelegate(interpreter, delegate);
  }
  TfLiteStatus resize(const Ints& dims, int index = 0) {
    return TfLiteInterpreterResizeInputTensor(interpreter, index, dims.data(), static_cast<int>(dims.size()));
  }

  // Allocates and invokes. Throws if either fails.
  Floats compute(const Floats& values);

  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreter* interpreter = nullptr;

 private:
  AlignedBuffer file_;
  std::string reported_;
};

}  // namespace deputy::test
