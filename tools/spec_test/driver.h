// One way to drive any runtime, by names and comma-separated values:
//
//   auto driver = drivers::make_deputy_driver({.backends = "cpu"});
//   DEPUTY_TRY(driver->load_model("sum.tflite"));
//   DEPUTY_TRY(driver->reshape_tensor("x", "1,3"));
//   DEPUTY_TRY(driver->invoke({{"x", "1,2,3"}}));
//   const drivers::Verdict verdict = DEPUTY_TRY(driver->check_results({.values = {{"sum", "6"}}}));
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deputy/drivers/compare.h"

namespace deputy::drivers {

// An input or output.
struct Port {
  std::string name;
  std::string tensor_name;  // it answers to this too
  ElementType type = ElementType::float32;
  Shape shape;  // an input's current one
};

// A tensor's name, with its values, its dimensions or its type as text.
struct Entry {
  std::string name;
  std::string text;
  int line = 0;  // in a spec, for messages
};

struct Expectations {
  std::vector<Entry> values;
  std::vector<Entry> shapes;
  std::vector<Entry> types;

  bool empty() const { return values.empty() && shapes.empty() && types.empty(); }
};

struct Difference {
  std::string output;
  std::string kind;  // "values", "shape" or "type"
  std::string message;
  int line = 0;
  std::string invocation;  // in a replay
};

struct Verdict {
  std::vector<Difference> differences;
  int64_t values = 0;  // how many were expected
  double largest_error = 0;
};

// All reading and checking happens here, so that it is the same for every runtime. A subclass only runs arrays.
// An error leaves the driver usable.
class Driver {
 public:
  virtual ~Driver() = default;

  // Without a key: "serving_default", or else the only signature, or the main graph of a model that has none.
  Status load_model(const std::string& path, const std::string& signature = {});

  const std::string& signature() const { return loaded_.signature; }
  const std::vector<Port>& inputs() const { return loaded_.inputs; }
  const std::vector<Port>& outputs() const { return loaded_.outputs; }
  Result<int> find_input(std::string_view name) const;
  Result<int> find_output(std::string_view name) const;

  // Gives an input these dimensions. Variable tensors start from zero again.
  Status reshape_tensor(std::string_view name, std::string_view dimensions);

  // Makes an input all zeros, at any shape, until it is given a value.
  Status reset_tensor(std::string_view name);

  // Refuses a model or inputs that are past the limits. Call it before making values for the inputs.
  Status check_limits();

  // Allocates tensors if need be. An input that is left out keeps its last value, and must have one.
  Status invoke(const std::vector<Entry>& entries, int line = 0);

  // These three speak of the last invoke.
  Result<const Output*> output(std::string_view name) const;
  Result<std::string> read_output(std::string_view name) const;

  // It is an error to expect nothing, or what cannot be read.
  Result<Verdict> check_results(const Expectations& expected, const Tolerance& tolerance = {}) const;

 protected:
  struct Loaded {
    std::string signature;
    std::vector<Port> inputs;
    std::vector<Port> outputs;
  };

  // Applies the rule of load_model() to a model's keys. Empty for the main graph.
  static Result<std::string> choose_signature(const std::vector<std::string>& keys, const std::string& wanted);

 private:
  virtual Result<Loaded> load(const std::string& path, const std::string& signature) = 0;
  virtual Status resize(int input, const Shape& shape) = 0;
  virtual Status check_runtime_limits() { return {}; }  // for a runtime that has any
  virtual Result<std::vector<Output>> run(const std::vector<data::Array>& inputs) = 0;

  struct Held {
    std::optional<data::Array> value;
    bool is_reset = false;
  };

  bool has_model_ = false;
  Loaded loaded_;
  std::vector<Held> held_;
  std::optional<std::vector<Output>> results_;
};

// Puts "line 7: " before an error, unless the line is 0.
template <class T>
Result<T> at_line(int line, Result<T> result) {
  return line == 0 ? std::move(result) : std::move(result).within("line {}", line);
}

}  // namespace deputy::drivers
