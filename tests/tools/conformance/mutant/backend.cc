// A backend for mutation tests on whole models. It claims what the reference runs, has cpu's kernels where those
// exist, and spoils the results as its options say.
#include "deputy/reference/backend.h"

#include "deputy/cpu/isa.h"
#include "deputy/cpu/program.h"
#include "deputy/sdk/backend.h"
#include "mutation.h"

namespace deputy::mutant {
namespace {

// Consecutive nodes that have one compiler. A segment also ends where a wrong tensor is written.
struct Segment {
  bool is_fast = false;
  std::vector<int32_t> nodes;
  std::map<int, ElementType> wrong;
  std::unique_ptr<sdk::Program> program;
};

class Segments final : public sdk::Program {
 public:
  Segments(std::vector<Segment> segments, faulty::Buffers between)
      : segments_(std::move(segments)), between_(std::move(between)) {}

  size_t scratch_size() const override {
    size_t size = 0;
    for (const Segment& segment : segments_) size = std::max(size, segment.program->scratch_size());
    return size;
  }

  Status run(const sdk::Run& run) override {
    for (const Segment& segment : segments_) {
      DEPUTY_TRY(between_.run(*segment.program, run));
      for (const auto& [tensor, type] : segment.wrong)
        corrupt(type, between_.is_replaced(tensor) ? between_[tensor] : faulty::bytes_of(run, tensor));
    }
    return {};
  }

 private:
  std::vector<Segment> segments_;
  faulty::Buffers between_;
};

class Mutant final : public sdk::Backend {
 public:
  explicit Mutant(const sdk::Config& config)
      : mutation_(config.text("mutation")), tensor_(config.text("tensor")), pool_(config.threads()) {
    for (const auto& [kernels, supported] : cpu::instruction_sets()) {
      if (supported && !options_)
        options_ = cpu::Options{kernels, /*exact=*/false, /*fuse=*/true, /*winograd=*/true, true};
    }
  }

  Status supports(const sdk::NodeView& node) override { return reference::lower(node).status(); }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    const sdk::GraphView& graph = partition.graph();
    std::vector<Segment> segments = split(partition);
    std::map<int, const Segment*> last_reader;
    for (const Segment& segment : segments) {
      for (const int node : segment.nodes) {
        for (const int tensor : graph.node(node).node().inputs) last_reader[tensor] = &segment;
      }
    }

    faulty::Buffers between(partition);
    for (Segment& segment : segments) {
      std::vector<int32_t> outputs;
      for (const int node : segment.nodes) {
        for (const int tensor : graph.node(node).node().outputs) {
          const bool is_read_later = last_reader.contains(tensor) && last_reader[tensor] != &segment;
          if (!partition.is_output(tensor) && !is_read_later && !segment.wrong.contains(tensor)) continue;
          outputs.push_back(tensor);
          if (!partition.is_output(tensor)) between.allocate(tensor, graph.tensor(tensor).byte_size());
        }
      }
      segment.program =
          DEPUTY_TRY(faulty::compile_nodes(graph, segment.nodes, outputs, [&](const sdk::Partition& part) {
            return segment.is_fast ? cpu::compile_program(part, *options_, pool_)
                                   : sdk::compile_sequence(part, reference::lower);
          }));
    }
    return mutate_outputs(mutation_, partition, std::make_unique<Segments>(std::move(segments), std::move(between)));
  }

 private:
  // By its name, which stays when a check cuts nodes out as a model of their own.
  bool is_wrong(const sdk::Partition& partition, int tensor) const {
    return partition.graph().tensor(tensor).name == tensor_ &&
           (mutation_ == "interior" || (mutation_ == "hidden" && !partition.is_output(tensor)));
  }

  std::vector<Segment> split(const sdk::Partition& partition) const {
    std::vector<Segment> segments;
    for (const int index : partition.nodes()) {
      const sdk::NodeView node = partition.graph().node(index);
      const bool is_fast = options_ && cpu::Lowering(*options_).lower(node).ok();
      if (segments.empty() || segments.back().is_fast != is_fast || !segments.back().wrong.empty())
        segments.push_back({is_fast});
      segments.back().nodes.push_back(index);
      for (const int tensor : node.node().outputs) {
        if (is_wrong(partition, tensor)) segments.back().wrong[tensor] = partition.graph().tensor(tensor).type;
      }
    }
    return segments;
  }

  std::string mutation_;
  std::string tensor_;
  std::optional<cpu::Options> options_;  // none on a processor that cpu has no kernels for
  ThreadPool pool_;
};

sdk::Created create(const sdk::Config& config) {
  const std::string mutation = config.text("mutation");
  DEPUTY_REQUIRE((mutation != "interior" && mutation != "hidden") || !config.text("tensor").empty(),
                 "mutation={} needs the option tensor=NAME", mutation);
  return std::make_unique<Mutant>(config);
}

sdk::BackendDescription describe() {
  return {.name = "mutant",
          .options = {{"mutation", DEPUTY_OPTION_STRING, "none",
                       "zeros for all outputs; the last run's outputs, starting from zeros (stale) or from the right "
                       "ones (lagging); or one wrong tensor, always (interior) or unless it is an output (hidden)",
                       "none|zeros|stale|lagging|interior|hidden"},
                      {"tensor", DEPUTY_OPTION_STRING, "", "the name of the tensor that is wrong"}},
          .create = create};
}

}  // namespace
}  // namespace deputy::mutant

DEPUTY_PLUGIN(deputy::mutant::describe())
