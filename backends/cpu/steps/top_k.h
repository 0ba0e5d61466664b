#pragma once

#include "deputy/cpu/step.h"

namespace deputy::cpu {

// The k largest floats of each row in falling order, with their int32 indices as the side output.
//
// A heap would mispredict a branch for every value that enters it. Instead the row is split into 2k groups. The kth
// largest of their maxima is a threshold that at least k values reach and seldom many more, and only those are sorted.
class TopK final : public Step {
 public:
  TopK(Value* in, int width, int k, Value* values, Value* indices) : Step({in}, values), width_(width), k_(k) {
    side_output = indices;
  }

  const char* name() const override { return "top_k"; }
  Status prepare(const Setup& setup) override;
  size_t scratch_per_thread() const override { return scratch_.size(); }
  void run(const Workspace& workspace) const override;

 private:
  int32_t find_bar(const int32_t* keys, int32_t* maxima) const;
  void run_row(ptrdiff_t row, std::byte* scratch) const;

  int width_;
  int k_;
  int rows_ = 0;
  int groups_ = 0;
  bool is_parallel_ = false;
  ScratchLayout scratch_;
  struct {
    size_t keys, maxima, candidates;
  } at_{};
};

}  // namespace deputy::cpu
