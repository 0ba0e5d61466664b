// Runs a measurement in a child process, which sends it back as CBOR.
#include <cstdio>
#include <nlohmann/json.hpp>

#include "deputy/base/guard.h"
#include "deputy/bench/measure.h"
#include "deputy/data/feed.h"
#include "deputy/data/signature.h"
#include "deputy/platform/child_process.h"
#include "deputy/platform/process_memory.h"

namespace deputy {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Event, backend, kind, message, nodes, graph, successors)

namespace bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interval, begin_ns, end_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Latency, runs, min_ns, median_ns, p90_ns, p99_ns, max_ns, mean_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, backend, name, partition, nodes, ops, inputs, output, multiply_adds,
                                   has_integer_weights, bytes, runs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, load, prepare, first_invoke, latency, peak_memory, arena_size,
                                   node_backends, events, profiled_invokes, kernels)

namespace {

using nlohmann::json;
using Work = std::function<Result<Measurement>()>;

Status measure_and_reply(const Work& work, const Stream& to_parent) {
  trim_heap();  // or memory that the parent has freed would be used again without showing as growth
  const Result<Measurement> result = guarded(work);
  std::fflush(nullptr);  // what a plugin has printed, since the parent ends this process once it has the reply
  const std::vector<uint8_t> reply = json::to_cbor(result.ok() ? json(*result) : json(result.error().message()));
  return to_parent.write_block(std::as_bytes(std::span(reply)));
}

Result<Measurement> in_child(const Work& work) {
  constexpr std::chrono::seconds kTimeToDie{5};
  const auto child =
      DEPUTY_TRY(ChildProcess::fork([&](const Stream& to_parent) { return measure_and_reply(work, to_parent); }, {}));
  const Result<std::vector<std::byte>> block = child->stream().read_block();
  DEPUTY_REQUIRE(block.ok(), "the measuring process {}", child->stop(kTimeToDie).description);
  const std::string_view bytes(reinterpret_cast<const char*>(block->data()), block->size());
  const json reply = json::from_cbor(bytes, /*strict=*/true, /*allow_exceptions=*/false);
  DEPUTY_REQUIRE(!reply.is_discarded(), "the measuring process sent a damaged reply");
  if (reply.is_string()) return Error("{}", reply.get<std::string>());
  return reply.get<Measurement>();
}

}  // namespace

Result<Measurement> measure_isolated(const Job& job, const Registry& registry) {
  return in_child([&] { return measure(job, registry); });
}

Status allocate_isolated(const std::shared_ptr<const Model>& model, const Signature* signature,
                         const InterpreterOptions& options, const std::vector<Shape>& shapes,
                         const Registry& registry) {
  const auto allocate = [&]() -> Result<Measurement> {
    const auto interpreter = DEPUTY_TRY(create_interpreter(model, options, registry));
    Runner runner = DEPUTY_TRY(data::runner_for(*interpreter, signature));
    DEPUTY_TRY(data::allocate_for(runner, shapes));
    return Measurement();
  };
  return in_child(allocate).status();
}

}  // namespace bench
}  // namespace deputy
