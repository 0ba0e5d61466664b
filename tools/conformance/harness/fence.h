// Wraps a backend so that each run works on fenced memory of its own: outputs and scratch are poisoned, and a write to
// an input or past an end fails the run. In an arena, a write from one tensor into the next would go unnoticed. Each
// call into the backend is a TimedCall.
#pragma once

#include <string>

#include "deputy/abi/plugin.h"
#include "deputy/base/result.h"

namespace deputy::conformance {

struct Fencing {
  size_t slack = DEPUTY_BUFFER_ALIGNMENT;     // what it may read past any buffer but a constant
  void (*on_breach)(const Error&) = nullptr;  // tells a stray write from a run that merely failed
};

class FencedBackend : public DeputyBackend {
 public:
  // `inner` must outlive it.
  FencedBackend(const DeputyBackend& inner, std::string new_name, const Fencing& fencing = {});
  FencedBackend(const FencedBackend&) = delete;
  FencedBackend& operator=(const FencedBackend&) = delete;

 private:
  const DeputyBackend& inner_;
  std::string name_;
  Fencing fencing_;
};

}  // namespace deputy::conformance
