#include "deputy/ops/reduce_window.h"

#include "deputy/reference/kernel.h"
#include "deputy/reference/reducer.h"

namespace deputy::reference {
namespace {

using namespace ops;

using Position = std::array<int64_t, Shape::kMaxRank>;

constexpr int64_t kGap = -1;

// Steps to the next position in row-major order. After the last it starts again, and returns false.
bool advance(Position& position, const Shape& shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (++position[axis] < shape[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

// The element of the input that a tap of an output's window meets, or kGap.
int64_t element_at(const SpreadWindow& window, const Shape& input, const Position& output, const Position& tap) {
  int64_t element = 0;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const SpreadSlide& slide = window[axis];
    const int64_t at = output[axis] * slide.stride + tap[axis] * slide.dilation - slide.before;
    if (at < 0 || at % slide.spread != 0 || at / slide.spread >= input[axis]) return kGap;
    element = element * input[axis] + at / slide.spread;
  }
  return element;
}

template <class T>
void reduce_windows(const SpreadWindow& window, Reducer reducer, const Call& call) {
  const std::span<const T> input = call.read<T>(0);
  const T initial = call.read<T>(1)[0];
  Shape taps;
  for (int axis = 0; axis < call[0].shape.rank(); ++axis) taps.push_back(static_cast<int32_t>(window[axis].taps));
  Position position{};
  for (T& result : call.write<T>()) {
    Running<T> running(initial);
    Position tap{};
    for (bool more = true; more; more = advance(tap, taps)) {
      const int64_t element = element_at(window, call[0].shape, position, tap);
      running.add(reducer, element == kGap ? initial : input[element]);
    }
    result = running.result();
    advance(position, call.output().shape);
  }
}

Result<Reducer> reducer_of(const ReduceWindow& op, const sdk::NodeView&) { return op.reducer; }

Result<Reducer> reducer_of(const StablehloReduceWindow& op, const sdk::NodeView& node) {
  const DeputyGraph* body = node.graph().subgraph(op.body);
  DEPUTY_REQUIRE(body != nullptr, "its body, subgraph {}, does not exist", op.body);
  DEPUTY_REQUIRE(body->node_count == 1, "no kernel for a body of {}", count_of(body->node_count, "node"));
  const DeputyNode& only = *body->nodes[0];
  const std::span parameters(body->inputs, body->input_count);
  DEPUTY_REQUIRE(std::ranges::is_permutation(std::span(only.inputs, only.input_count), parameters),
                 "no kernel for a body that does not combine its inputs");
  switch (static_cast<OpCode>(only.code)) {
    case OpCode::add:
    case OpCode::stablehlo_add: return Reducer::sum;
    case OpCode::mul:
    case OpCode::stablehlo_multiply: return Reducer::product;
    case OpCode::minimum:
    case OpCode::stablehlo_minimum: return Reducer::minimum;
    case OpCode::maximum:
    case OpCode::stablehlo_maximum: return Reducer::maximum;
    case OpCode::logical_and:
    case OpCode::stablehlo_and: return Reducer::all;
    case OpCode::logical_or:
    case OpCode::stablehlo_or: return Reducer::any;
    default: return Error("no kernel for a body of {}", std::string_view(only.op));
  }
}

template <class Op>
Result<sdk::Kernel> lower(const sdk::NodeView& node) {
  const Op op = DEPUTY_TRY(node.as<Op>());
  Reducer reducer = DEPUTY_TRY(reducer_of(op, node));
  ElementType type = node[0].type;
  if (type == ElementType::boolean) {
    type = ElementType::uint8;
    const bool needs_all = reducer == Reducer::product || reducer == Reducer::minimum || reducer == Reducer::all;
    reducer = needs_all ? Reducer::all : Reducer::any;
  }
  decltype(&reduce_windows<float>) loops = nullptr;
  visit_type<float, double, int8_t, uint8_t, int16_t, int32_t, int64_t>(type,
                                                                        [&]<class T>(T) { loops = reduce_windows<T>; });
  if (loops == nullptr) return no_kernel_for(node);
  return sdk::Kernel{[op, reducer, loops](const Call& call) -> Status {
    loops(DEPUTY_TRY(op.window(call)), reducer, call);
    return {};
  }};
}

}  // namespace

Entries reduce_window_kernels() {
  return {{ReduceWindow::id, lower<ReduceWindow>}, {StablehloReduceWindow::id, lower<StablehloReduceWindow>}};
}

}  // namespace deputy::reference
