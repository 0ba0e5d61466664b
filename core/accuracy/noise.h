// The errors that any backend is allowed, put into a node's operands. How far the oracle's outputs then move is how far
// a right backend's may: that tells rounding that has grown through a graph from a fault.
#pragma once

#include "deputy/accuracy/bounds.h"

namespace deputy::accuracy {

class Noise {
 public:
  enum class Kind {
    typical,  // a random quarter of the quantized elements move, which is still more than another rounding does
    full,     // all elements move by all that they may, each in a random direction
    up,       // these two find what a random pattern averages away
    down
  };

  // How much the elements of one operand move.
  struct Amount {
    Bound bound;                 // of the node that computed it
    double relative = 0;         // to a float's size
    double of_range = 0;         // a share of the largest float's size
    bool spares_counts = false;  // a float that is a small whole number stays as it is
  };

  Noise(Kind kind, int seed) : kind_(kind), state_(seed + 1) {}

  Kind kind() const { return kind_; }
  void disturb(arrays::Array& array, const Amount& amount);

 private:
  template <class T>
  void disturb_as(arrays::Array& array, const Amount& amount);
  int direction(bool is_sparse);

  Kind kind_;
  uint64_t state_;
};

}  // namespace deputy::accuracy
