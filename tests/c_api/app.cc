#include "app.h"

#include "../core/graphs.h"
#include "deputy/format/writer.h"
#include "deputy/ops/control.h"

namespace deputy::test {

bool is_stock() { return std::string_view(TfLiteVersion()).find("deputy") == std::string_view::npos; }

Ints items(const TfLiteIntArray* array) { return {&array->data[0], &array->data[0] + array->size}; }

TfLiteIntArray* array_of(const Ints& values) {
  TfLiteIntArray* array = TfLiteIntArrayCreate(static_cast<int>(values.size()));
  std::ranges::copy(values, &array->data[0]);
  return array;
}

TfLiteStatus write(TfLiteTensor* tensor, const Floats& values) {
  return TfLiteTensorCopyFromBuffer(tensor, values.data(), values.size() * sizeof(float));
}

Model additions(int nodes) {
  ops::Builder b;
  int x = b.input(ElementType::float32, {2});
  for (int i = 0; i < nodes; ++i) x = b.add(ops::Add{}, {x, b.constant<float>({1}, {static_cast<float>(1 << i)})});
  b.output(x);
  return std::move(b).finish();
}

Model custom_node(const std::string& name, const ops::OutputType& output) {
  ops::Builder b;
  b.output(b.add_node({.custom_name = name, .custom_options = {1, 2, 3}}, {b.input(ElementType::float32, {2})},
                      {output})[0]);
  return std::move(b).finish();
}

Model counting_loop() {
  std::vector<ops::Builder> graphs(3);
  for (ops::Builder& b : graphs) {
    b.input(ElementType::float32, {1});
    b.input(ElementType::float32, {1});
  }
  const ops::OutputType value{.shape = {1}};
  graphs[0].output(graphs[0].add(ops::Add{}, graphs[0].add_node(encode(ops::While{1, 2}), {0, 1}, {value, value})));
  graphs[1].output(graphs[1].add(ops::Greater{}, {0, 1}, {{ElementType::boolean}}));
  graphs[2].output(0);
  graphs[2].output(graphs[2].add(ops::Add{}, {1, graphs[2].constant<float>({1}, {1})}));
  return join_graphs(graphs);
}

App::App() {
  unsetenv("DEPUTY_BACKENDS");
  TfLiteInterpreterOptionsSetErrorReporter(options, record, this);
}

App::~App() { TfLiteInterpreterOptionsDelete(options); }

void App::record(void* self, const char* pattern, va_list arguments) {
  std::array<char, 1024> text{};
  std::vsnprintf(text.data(), text.size(), pattern, arguments);
  static_cast<App*>(self)->reported_ += text.data();
}

void App::open(const Model& source, decltype(&TfLiteInterpreterCreate) create) {
  close();
  file_ = must(write_model(source));
  TfLiteModel* model = TfLiteModelCreate(file_.data(), file_.size());
  TfLiteInterpreterOptions* copy = TfLiteInterpreterOptionsCopy(options);
  interpreter = create(model, copy);
  TfLiteInterpreterOptionsDelete(copy);
  TfLiteModelDelete(model);
}

Floats App::compute(const Floats& values) {
  if (allocate() != kTfLiteOk || write(input(), values) != kTfLiteOk || invoke() != kTfLiteOk)
    throw std::runtime_error(reported());
  return read(output());
}

// A stock library beside ours can bind to our symbols, so a run says whose code it expects.
TEST(Library, IsTheOneThatWasMeant) { EXPECT_EQ(is_stock(), std::getenv("DEPUTY_EXPECT_STOCK") != nullptr); }

}  // namespace deputy::test
