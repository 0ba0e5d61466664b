#pragma once

#include "deputy/quantize/choose/job.h"

namespace deputy::quantize {

// The scale that each tensor has wherever it is 8 or 16 bits wide. Tensors that are only moved share one.
class Scales {
 public:
  Scales(const Job& job, const FloatGraph& graph, const Choices& choices, Findings& findings);

  Encoding of(int tensor, ElementType type) const;

 private:
  struct Group {
    int parent;
    Range range;
    std::optional<Encoding> pinned;
    bool is_alone = true;
  };

  int root(int tensor, ElementType type) const;
  Group& group(int tensor, ElementType type) { return groups_[root(tensor, type)]; }
  void tie(int tensor, int output, ElementType type);
  void share(int node, ElementType type);
  void share_through_mask(int node, ElementType type);
  void pin_trained(int node, ElementType type);
  double least_output_scale(int node, ElementType type) const;
  void widen_output(int node, ElementType type, Findings& findings);

  const Job& job_;
  const FloatGraph& graph_;
  std::vector<Group> groups_;  // two for each tensor
};

// The levels of a FAKE_QUANT node, as the specs read it.
Grid trained_grid(const ops::FakeQuant& op, const Specs& specs, ElementType type);

}  // namespace deputy::quantize
