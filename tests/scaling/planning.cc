// Whether loading and planning take time in step with the size of the graph.
#include <chrono>
#include <cstdio>

#include "deputy/base/log.h"
#include "deputy/format/writer.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/builder.h"
#include "deputy/ops/unary.h"
#include "deputy/registry/deputy.h"

namespace deputy {
namespace {

enum class Form { chain, alternating, wide };

// A chain is one partition. An alternating one has a partition for each node, since cpu leaves SIGN to the reference.
// In a wide graph half of the tensors are alive at once.
Model graph_of(Form form, int nodes) {
  ops::Builder b;
  const int input = b.input(ElementType::float32, {16});
  std::vector<int> sides;
  for (int i = 0; form == Form::wide && i < nodes / 2; ++i) sides.push_back(b.add(ops::Tanh{}, {input}));
  int x = input;
  for (int i = 0; i < nodes / 2; ++i) {
    if (form == Form::chain) x = b.add(ops::Tanh{}, {x});
    if (form == Form::alternating) x = b.add(ops::Sign{}, {x});
    x = b.add(ops::Add{}, {x, form == Form::wide ? sides[i] : b.constant<float>({}, {1})});
  }
  b.output(x);
  return std::move(b).finish();
}

Status measure(Form form, const char* name, int nodes) {
  using Clock = std::chrono::steady_clock;
  const AlignedBuffer file = DEPUTY_TRY(write_model(graph_of(form, nodes)));
  const auto start = Clock::now();
  const auto model = DEPUTY_TRY(read_model(file.bytes()));
  const auto loaded = Clock::now();
  const auto interpreter = DEPUTY_TRY(create_interpreter(model, {.backends = "cpu"}));
  DEPUTY_TRY(interpreter->allocate_tensors());
  const auto per_node = [&](Clock::duration time) {
    return std::chrono::duration<double, std::micro>(time).count() / nodes;
  };
  std::printf("%-12s %8d %12.1f %12.1f\n", name, nodes, per_node(loaded - start), per_node(Clock::now() - loaded));
  return {};
}

Status measure_all() {
  std::printf("%-12s %8s %12s %12s\n", "graph", "nodes", "load us/node", "plan us/node");
  for (const auto& [form, name] :
       {std::pair(Form::chain, "chain"), {Form::alternating, "alternating"}, {Form::wide, "wide"}}) {
    for (const int nodes : {1000, 10000, 100000}) DEPUTY_TRY(measure(form, name, nodes));
  }
  return {};
}

}  // namespace
}  // namespace deputy

int main() {
  const deputy::Status status = deputy::measure_all();
  if (!status.ok()) deputy::log_line(status.error().message());
  return status.ok() ? 0 : 1;
}
