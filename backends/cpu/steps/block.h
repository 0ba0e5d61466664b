#pragma once

#include "deputy/cpu/steps/depthwise.h"

namespace deputy::cpu {

// A depthwise convolution, with the pointwise ones before and after it, done a few rows at a time. The tensors between
// them then exist only as those rows, in the cache, and the threads meet once.
class Block final : public Step {
 public:
  // Whether it pays to join each of them. Their rows must be the depthwise layer's.
  static bool wants_expansion(const Convolution& expansion, const Depthwise& depthwise);
  static bool wants_projection(const Depthwise& depthwise, const Convolution& projection);

  // One of the two pointwise ones may be null.
  Block(std::unique_ptr<Convolution> expansion, std::unique_ptr<Depthwise> depthwise,
        std::unique_ptr<Convolution> projection);

  const char* name() const override { return "depthwise block"; }
  Status prepare(const Setup& setup) override;
  size_t scratch_per_thread() const override { return scratch_.size(); }
  void run(const Workspace& workspace) const override;

 private:
  void expand(const Kernels& kernels, int first, int end, std::byte* scratch) const;
  void run_group(const Workspace& workspace, int image, IndexRange rows, int thread) const;

  std::unique_ptr<Convolution> expansion_;
  std::unique_ptr<Depthwise> depthwise_;
  std::unique_ptr<Convolution> projection_;

  int group_ = 1;  // output rows that are made together
  int ring_ = 0;   // expanded rows that are kept; row y is at y % ring_
  int bands_ = 1;  // of each image, one for a thread to start on
  ScratchLayout scratch_;
  size_t ring_at_ = 0;
  size_t filtered_at_ = 0;
  size_t staging_at_ = 0;
};

}  // namespace deputy::cpu
