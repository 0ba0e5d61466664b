// The list of operator families, and what holds for every definition.
#include <unordered_map>

#include "deputy/base/immortal.h"
#include "deputy/ops/audio.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/blocks.h"
#include "deputy/ops/conversion.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/definition.h"
#include "deputy/ops/detection.h"
#include "deputy/ops/embedding.h"
#include "deputy/ops/expansion.h"
#include "deputy/ops/features.h"
#include "deputy/ops/generation.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/lstm.h"
#include "deputy/ops/matmul.h"
#include "deputy/ops/normalization.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/random.h"
#include "deputy/ops/ranking.h"
#include "deputy/ops/reduce_window.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/resize.h"
#include "deputy/ops/rnn.h"
#include "deputy/ops/rotation.h"
#include "deputy/ops/scatter.h"
#include "deputy/ops/segment.h"
#include "deputy/ops/select.h"
#include "deputy/ops/slicing.h"
#include "deputy/ops/spectral.h"
#include "deputy/ops/unary.h"
#include "deputy/ops/volume.h"

namespace deputy::ops {

const Definitions& all_definitions() {
  const Definitions& all = immortal([] {
    Definitions definitions;
    for (const auto family : {
             audio_definitions,       binary_definitions,     blocks_definitions,        conversion_definitions,
             convolution_definitions, detection_definitions,  embedding_definitions,     expansion_definitions,
             features_definitions,    generation_definitions, indexing_definitions,      layout_definitions,
             lstm_definitions,        matmul_definitions,     normalization_definitions, pooling_definitions,
             random_definitions,      ranking_definitions,    reduce_window_definitions, reduction_definitions,
             reshape_definitions,     resize_definitions,     rnn_definitions,           rotation_definitions,
             scatter_definitions,     segment_definitions,    select_definitions,        slicing_definitions,
             spectral_definitions,    unary_definitions,      volume_definitions,
         }) {
      for (const Definition& definition : family()) definitions.push_back(definition);
    }
    return definitions;
  });
  return all;
}

const Definition* find_definition(const Node& node) {
  const auto& by_code = immortal([] {
    std::unordered_multimap<OpCode, const Definition*> map;
    for (const Definition& definition : all_definitions()) map.emplace(definition.id.code, &definition);
    return map;
  });
  for (auto [entry, end] = by_code.equal_range(node.code); entry != end; ++entry) {
    if (entry->second->id.matches(node)) return entry->second;
  }
  return nullptr;
}

const Traits& traits_of(const Node& node) {
  static constexpr Traits kUnknown{.folding = Folding::never};
  const Definition* definition = find_definition(node);
  return definition != nullptr ? definition->traits : kUnknown;
}

Status Definition::check_arity(const Node& node) const {
  const int inputs = static_cast<int>(node.inputs.size());
  const bool variadic = arity.inputs == Arity::kVariadic;
  const int required = variadic ? std::max(inputs, 1) : arity.inputs;
  DEPUTY_REQUIRE(inputs >= required, "has {}, but needs {}", count_of(inputs, "input"), required);
  DEPUTY_REQUIRE(inputs <= required + arity.optional_inputs, "has {}, but takes at most {}", count_of(inputs, "input"),
                 required + arity.optional_inputs);
  for (int i = 0; i < required; ++i) DEPUTY_REQUIRE(node.inputs[i] != kAbsent, "input {} is required but absent", i);

  const int outputs = static_cast<int>(node.outputs.size());
  const int wanted = arity.outputs == Arity::kVariadic ? std::max(outputs, 1) : arity.outputs;
  DEPUTY_REQUIRE(outputs == wanted, "has {}, but needs {}", count_of(outputs, "output"), wanted);
  return {};
}

Result<Shapes> Definition::infer(const Operands& operands) const {
  DEPUTY_TRY(check_arity(operands.node()));
  Shapes shapes = DEPUTY_TRY(infer_unchecked(operands));
  assert(std::ssize(shapes) == operands.output_count());
  for (const Shape& shape : shapes) DEPUTY_TRY(Shape::checked(shape.dims()).within("output"));
  return shapes;
}

}  // namespace deputy::ops
