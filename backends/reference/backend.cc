#include "deputy/reference/backend.h"

#include "deputy/base/immortal.h"
#include "deputy/reference/kernel.h"
#include "deputy/sdk/backend.h"

namespace deputy::reference {

namespace {

const Entry* find_entry(const Node& node) {
  const Entries& all = immortal([] {
    Entries entries;
    for (const auto family : {
             audio_kernels,       binary_kernels,    bitwise_kernels,   comparison_kernels,    conversion_kernels,
             convolution_kernels, detection_kernels, embedding_kernels, expansion_kernels,     features_kernels,
             indexing_kernels,    layout_kernels,    lstm_kernels,      matmul_kernels,        normalization_kernels,
             pooling_kernels,     random_kernels,    ranking_kernels,   reduce_window_kernels, reduction_kernels,
             resize_kernels,      rnn_kernels,       rotation_kernels,  scatter_kernels,       segment_kernels,
             select_kernels,      softmax_kernels,   spectral_kernels,  unary_kernels,         volume_kernels,
         }) {
      for (Entry& entry : family()) entries.push_back(std::move(entry));
    }
    return entries;
  });
  const auto found = std::ranges::find_if(all, [&](const Entry& entry) { return entry.id.matches(node); });
  return found == all.end() ? nullptr : &*found;
}

bool has_block_quantization(const Operands& in) {
  for (int i = 0; i < in.size(); ++i) {
    if (in.has(i) && in[i].quantization.blocks) return true;
  }
  return in.output().quantization.blocks.has_value();
}

class Reference final : public sdk::Backend {
 public:
  Status supports(const sdk::NodeView& node) override { return lower(node).status(); }
  sdk::Compiled compile(const sdk::Partition& partition) override { return sdk::compile_sequence(partition, lower); }

  // The host then sees every tensor: it plans their memory, and sizes those whose shapes depend on data.
  int group(const sdk::NodeView&) override { return DEPUTY_GROUP_ALONE; }
};

}  // namespace

Result<sdk::Kernel> lower(const sdk::NodeView& node) {
  const Entry* entry = find_entry(node.node());
  DEPUTY_REQUIRE(entry != nullptr, "{} is not supported", node.node().op_name());
  DEPUTY_TRY(ops::find_definition(node.node())->check_arity(node.node()));
  DEPUTY_REQUIRE(entry->reads_blocks || !has_block_quantization(node), "no kernel for blockwise quantization");
  return entry->lower(node);
}

const DeputyBackend* backend() {
  return &immortal([] {
    return sdk::BackendTable({
        .name = "reference",
        .version = DEPUTY_VERSION,
        .description = "Plain kernels that run what no other backend takes, and against which the others are checked",
        .flags = DEPUTY_BACKEND_FORK_SAFE | DEPUTY_BACKEND_DYNAMIC_SHAPES | DEPUTY_BACKEND_INLINED_COMPOSITES,
        .create = [](const sdk::Config&) -> sdk::Created { return std::make_unique<Reference>(); },
    });
  });
}

}  // namespace deputy::reference
