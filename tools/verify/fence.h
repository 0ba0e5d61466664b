// Wraps a backend so that each run works on memory of its own: outputs and scratch are poisoned, every buffer lies
// between marked bytes and before a page that faults, and a write to an input or past an end fails the run.
#pragma once

#include <string>

#include "deputy/abi/plugin.h"

namespace deputy::verify {

class FencedBackend : public DeputyBackend {
 public:
  // `inner` must outlive it. With `apart`, each node that it claims is a partition of its own.
  FencedBackend(const DeputyBackend& inner, std::string new_name, bool apart);
  FencedBackend(const FencedBackend&) = delete;
  FencedBackend& operator=(const FencedBackend&) = delete;

 private:
  const DeputyBackend& inner_;
  std::string name_;
  bool apart_;
};

}  // namespace deputy::verify
