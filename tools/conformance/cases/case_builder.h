#pragma once

#include "deputy/cases/cases.h"
#include "deputy/cases/values.h"
#include "deputy/ops/builder.h"

namespace deputy::cases {

using List = std::vector<int32_t>;

// How a graph stores its tensors.
struct Scheme {
  std::string_view name;
  ElementType data;
  ElementType weights = data;

  bool is_quantized() const { return bit_width(data) <= 16 && data != ElementType::boolean; }
  bool is_dynamic() const { return data == ElementType::float32 && bit_width(weights) <= 8; }
};

inline constexpr Scheme kFloat32{"float32", ElementType::float32};
inline constexpr Scheme kHalfWeights{"fp16_weights", ElementType::float32, ElementType::float16};
inline constexpr Scheme kDynamic8{"dynamic8", ElementType::float32, ElementType::int8};
inline constexpr Scheme kDynamic4{"dynamic4", ElementType::float32, ElementType::int4};
inline constexpr Scheme kInt8{"int8", ElementType::int8};
inline constexpr Scheme kInt8x4{"int8x4", ElementType::int8, ElementType::int4};
inline constexpr Scheme kUint8{"uint8", ElementType::uint8};
inline constexpr Scheme kInt16x8{"int16x8", ElementType::int16, ElementType::int8};
inline constexpr Scheme kInt32{"int32", ElementType::int32};  // holds ten times the real numbers, as does the next
inline constexpr Scheme kInt64{"int64", ElementType::int64};
inline constexpr Scheme kBool{"bool", ElementType::boolean};

// Where an element of an input lies between the ends of its values, from 0 to 1.
using Placer = std::function<double(int element, int invoke, Random&)>;

// Builds a case's graph. It knows what each tensor holds, so that it can choose the tensor's scale and draw its
// values. Every method that adds to the graph draws random numbers, so the order of calls matters: see Random.
class CaseBuilder {
 public:
  CaseBuilder(const Scheme& scheme, uint64_t seed) : scheme_(scheme), random_(seed) {}

  const Scheme& scheme() const { return scheme_; }
  Random& random() { return random_; }
  const Tensor& tensor(int index) const { return builder_.tensor(index); }
  Shape shape(int index) const { return tensor(index).shape; }
  Values like(int index) const { return notes_[index].real; }  // with its type and quantization

  Values settle(Values values);                    // chooses a type and a quantization, if there are none
  Values spanning(double low, double high) const;  // quantized in 2^n steps from `low` to just below `high`

  int input(const Shape& shape, const Values& values = {});
  int input(const Shape& shape, const Values& values, Placer placer);
  int constant(const Shape& shape, const Values& values = {});
  int constant(const data::Array& array, const Quantization& quantization);
  int stored_constant(const Shape& shape, const Values& stored);  // its ends are stored numbers
  int variable(const Shape& shape, const Values& values);
  int integers(const List& list) { return integers(list, {static_cast<int32_t>(list.size())}); }
  int integers(const List& list, const Shape& shape);

  // Turns a constant into an input, once it has served to infer shapes. Random values are drawn anew for each invoke.
  int at_run_time(int constant);

  List add_node(Node node, List inputs, const std::vector<Values>& results);
  int add(Node node, List inputs, const Values& result);
  int move(Node node, const List& inputs) { return add(std::move(node), inputs, like(inputs[0])); }

  // The next `add` gets this result in place of the one that it names.
  void give_next_node(const Values& result) { next_result_ = result; }

  // Makes a tensor an output. A result that no node reads becomes one anyway.
  int output(int index);
  void discard(int index) { discarded_.push_back(index); }  // a result that is to have no use at all

  const Node& last_node() const { return last_node_; }  // without its outputs, so that it can be added again

  Sample finish(int invokes) &&;

  // Makes one invoke for each of `sizes`, which are this same graph with inputs of other shapes.
  Sample finish(const std::vector<CaseBuilder>& sizes) &&;

 private:
  struct Note {
    Values real;
    std::optional<Values> stored;   // of those that are drawn
    std::vector<std::byte> listed;  // of the other inputs
    Placer placer;
  };

  int note(int index, const Values& real, std::optional<Values> stored = {});
  Model finish_model();
  data::Array draw_input(int index, const Shape& shape, int invoke);

  Scheme scheme_;
  Random random_;
  ops::Builder builder_;
  std::vector<Note> notes_;  // for each tensor
  List run_time_;
  List discarded_;
  Node last_node_;
  std::optional<Values> next_result_;
};

}  // namespace deputy::cases
