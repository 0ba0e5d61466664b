// The errors that any backend is allowed, put into a node's operands. How far the oracle's outputs then move is how far
// a right backend's may: that tells rounding that has grown through a graph from a fault.
#pragma once

#include <random>

#include "deputy/accuracy/bounds.h"
#include "deputy/ops/operands.h"

namespace deputy::accuracy {

class Noise {
 public:
  static constexpr int kPatterns = 6;

  // The patterns sample the errors that are allowed, and a backend's own may fall somewhat worse.
  static constexpr double kSafetyFactor = 2;

  // How much one operand may be off.
  struct Amount {
    int64_t terms_before;  // of the node that computed it, which may be off by its bound; 0 if it is exact
    double relative;       // stands for the rounding of this node's sums
    double of_range;       // a share of the largest magnitude
  };

  Noise(const Accuracy& accuracy, int pattern) : accuracy_(accuracy), pattern_(pattern), random_(pattern + 1) {}

  // For an operand of a node that sums `terms`.
  Amount amount_for(const ops::Operands& node, int64_t terms, int64_t terms_before) const;

  void disturb(const Tensor& tensor, arrays::Array& array, const Amount& amount);

 private:
  int sign();

  Accuracy accuracy_;
  int pattern_;
  std::minstd_rand random_;
};

}  // namespace deputy::accuracy
