// What most tests need: assertions on results, the shared models, and one call that runs a model.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>

#include "deputy/ops/builder.h"
#include "deputy/registry/deputy.h"

namespace deputy::test {

// The error's message, or "ok".
template <class T>
std::string message_of(const Result<T>& result) {
  return result.ok() ? "ok" : result.error().message();
}

#define ASSERT_OK(...) ASSERT_EQ(::deputy::test::message_of(__VA_ARGS__), "ok")
#define EXPECT_OK(...) EXPECT_EQ(::deputy::test::message_of(__VA_ARGS__), "ok")
#define EXPECT_ERROR(result, text) EXPECT_THAT(::deputy::test::message_of(result), ::testing::HasSubstr(text))

// The value. An error fails the test with its message.
template <class T>
T must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.error().message());
  return std::move(result).value();
}

inline void must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error().message());
}

// $DEPUTY_SHARED, by default ../shared: public models and data that are no part of this repository.
std::filesystem::path shared_folder();

#define SKIP_WITHOUT_SHARED_FOLDER() \
  if (!std::filesystem::exists(::deputy::test::shared_folder() / "models")) GTEST_SKIP() << "no $DEPUTY_SHARED folder"

// A tensor's contents.
struct Array {
  ElementType type = ElementType::float32;
  Shape shape;
  std::vector<std::byte> bytes;

  template <class T>
  static Array of(const std::vector<T>& values) {
    const Bytes data = std::as_bytes(std::span(values));
    return {element_type_of<T>(), {static_cast<int32_t>(values.size())}, {data.begin(), data.end()}};
  }

  template <class T>
  std::vector<T> as() const {
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  bool operator==(const Array&) const = default;
};

using Arrays = std::vector<Array>;

std::shared_ptr<const Model> share(ops::Builder builder);

// Allocates, copies the inputs' bytes in, invokes and copies the outputs out.
Result<Arrays> run(Interpreter& interpreter, const Arrays& inputs);
Result<Arrays> run(std::shared_ptr<const Model> model, const Arrays& inputs, const std::string& backends = "reference");

// Seeded values for the model's inputs: floats between -1 and 1, any bytes, and 0 or 1 for other types.
Arrays random_inputs(const Model& model, unsigned seed);

// Who runs each node.
std::vector<std::string> placement(const Interpreter& interpreter);

}  // namespace deputy::test
