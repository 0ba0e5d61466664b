// Whether the time of an update grows with the state that it leaves alone. The peer is the same model on the same
// backends with reuse_memory off, where every tensor is copied.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "deputy/base/log.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/builder.h"
#include "deputy/ops/control.h"
#include "deputy/ops/scatter.h"
#include "deputy/ops/unary.h"
#include "deputy/registry/deputy.h"

namespace deputy {
namespace {

using ops::Builder;
using enum ElementType;

constexpr int kWidth = 64;
constexpr int kRounds = 100;

Model model_of(std::vector<Builder> builders) {
  Model model;
  for (Builder& builder : builders) {
    const Model part = std::move(builder).finish();
    model.graphs.push_back(part.graphs[0]);
    model.buffers.insert(model.buffers.end(), part.buffers.begin(), part.buffers.end());
  }
  return model;
}

// Inputs 0 and 1 of every model are the state and a row, and output 0 is the state. All are left at zero.
Builder with_state(int rows) {
  Builder b;
  b.input(float32, {rows, kWidth});
  b.input(float32, {1, kWidth});
  return b;
}

int update(Builder& b, int state, int row) {
  return b.add(ops::DynamicUpdateSlice{}, {state, b.add(ops::Tanh{}, {row}), b.integers({3, 0})});
}

Model bound_cache(int rows) {
  Builder b = with_state(rows);
  b.output(update(b, 0, 1));
  return model_of({b});
}

Model resource_variable(int rows) {
  Builder main = with_state(1), init;
  const auto handle = [](Builder& b) { return b.add_node(ops::encode(ops::VarHandle{}), {}, {{resource}})[0]; };
  const int zeros = init.constant({rows, kWidth}, std::vector<float>(static_cast<size_t>(rows) * kWidth));
  init.add_node({.code = OpCode::assign_variable}, {handle(init), zeros}, {});
  main.add_node(ops::encode(ops::CallOnce{1}), {}, {});
  const int variable = handle(main);
  const int old = main.add_node({.code = OpCode::read_variable}, {variable}, {{.shape = {rows, kWidth}}})[0];
  main.add_node({.code = OpCode::assign_variable}, {variable, update(main, old, 1)}, {});
  main.output(0);
  return model_of({main, init});
}

// Its third value counts the rounds down.
template <bool Updates>
Model loop(int rows) {
  Builder main = with_state(rows), condition = with_state(rows), body = with_state(rows);
  const std::vector<int32_t> results =
      main.add_node(ops::encode(ops::While{1, 2}), {0, 1, main.input(float32, {})}, {{}, {}, {}});
  main.output(Updates ? results[1] : results[0]);
  condition.output(
      condition.add(ops::Greater{}, {condition.input(float32, {}), condition.constant<float>({}, {0})}, {{boolean}}));
  const int count = body.input(float32, {});
  body.output(Updates ? update(body, 0, 1) : 0);
  body.output(body.add(ops::Tanh{}, {1}));
  body.output(body.add(ops::Sub{}, {count, body.constant<float>({}, {1})}));
  return model_of({main, condition, body});
}

Result<double> median_microseconds(Interpreter& interpreter) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  for (const auto end = Clock::now() + std::chrono::milliseconds(100); times.size() < 5 || Clock::now() < end;) {
    const auto start = Clock::now();
    DEPUTY_TRY(interpreter.invoke());
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// Of an invoke. For a loop it is of a round: the time that more rounds add, over their number.
Result<double> time_of(const Model& model, bool aliases) {
  const auto interpreter =
      DEPUTY_TRY(create_interpreter(std::make_shared<Model>(model), {.backends = "cpu", .reuse_memory = aliases}));
  DEPUTY_TRY(interpreter->allocate_tensors());
  const TensorBuffer state = DEPUTY_TRY(TensorBuffer::allocate(interpreter->input(0).bytes.size()));
  DEPUTY_TRY(interpreter->bind_input(0, state));
  if (interpreter->output(0).bytes.size() == state.bytes().size()) DEPUTY_TRY(interpreter->bind_output(0, state));
  const double once = DEPUTY_TRY(median_microseconds(*interpreter));
  if (interpreter->input_count() == 2) return once;
  const int rounds = aliases ? 1000 * kRounds : kRounds;
  DEPUTY_TRY(interpreter->set_input(2, std::array{static_cast<float>(rounds)}));
  return (DEPUTY_TRY(median_microseconds(*interpreter)) - once) / rounds;
}

Status measure_state() {
  std::printf("%-28s %10s %10s %12s %10s\n", "state", "KiB", "us", "us, copying", "ratio");
  for (const auto& [name, make] : {std::pair("a bound cache", &bound_cache),
                                   {"a resource variable", &resource_variable},
                                   {"a loop value, handed on", &loop<false>},
                                   {"a loop value, updated", &loop<true>}}) {
    for (const int rows : {64, 4096, 65536}) {
      const Model model = make(rows);
      const double ours = DEPUTY_TRY(time_of(model, true)), copying = DEPUTY_TRY(time_of(model, false));
      std::printf("%-28s %10d %10.2f %12.2f %10.1f\n", name, rows * kWidth * 4 / 1024, ours, copying, copying / ours);
    }
  }
  return {};
}

}  // namespace
}  // namespace deputy

int main() {
  const deputy::Status status = deputy::measure_state();
  if (!status.ok()) deputy::log_line(status.error().message());
  return status.ok() ? 0 : 1;
}
