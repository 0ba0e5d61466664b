// Tensors lie side by side in an arena, where AddressSanitizer cannot see a kernel stray from one into the next. A
// fence runs a backend on copies that each have a heap block of their own, and aborts if it writes where it may not.
#pragma once

#include <cstddef>

#include "deputy/abi/plugin.h"

namespace deputy::fuzz {

class Fence : public DeputyBackend {
 public:
  // The backend may read `slack` bytes past any buffer but a constant.
  Fence(const DeputyBackend& inner, const char* fenced_name, size_t slack);
  Fence(const Fence&) = delete;

  const DeputyBackend& inner() const { return inner_; }
  size_t slack() const { return slack_; }

 private:
  const DeputyBackend& inner_;
  size_t slack_;
};

}  // namespace deputy::fuzz
