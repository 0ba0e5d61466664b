// Decides which tensors of a plan share a buffer, and where each buffer lives.
//
// The rule that keeps state safe: an input's memory and a resource variable change only through an update in place,
// which the journal can undo, or at the very end, by a copy or an ASSIGN_VARIABLE.
#pragma once

#include "deputy/runtime/plan/step.h"
#include "deputy/runtime/storage/journal.h"
#include "deputy/runtime/storage/ports.h"

namespace deputy {

enum class Aliasing {
  full,
  none,  // for the rest of an invoke in which the plan has changed
  apart  // every tensor keeps its value, in memory of its own
};

enum class Home {
  arena,
  port,      // the memory of a binding
  staging,   // an input's own memory, into which its binding is copied
  variable,  // a resource variable, whose address is known once it is read
  own        // see Aliasing::apart
};

struct Layout {
  struct Buffer {
    Home home = Home::arena;
    int port = 0;
    size_t offset = 0;  // in the arena
    size_t size = 0;
    bool is_state = false;
    std::vector<int32_t> tensors;
  };

  struct Copy {
    int port = 0;
    bool overwrites_state = false;
    std::string_view reason;
  };

  std::vector<Buffer> buffers;
  std::vector<int> buffer_of;           // by tensor; -1 for constants, dynamic tensors and those inside a partition
  std::vector<size_t> scratch_offsets;  // by step
  size_t arena_size = 0;
  std::vector<Copy> copies_in;
  std::vector<Copy> copies_out;  // in an order in which none destroys the source of a later one
  Journal::Need journal;
};

Layout lay_out(const ExecutionPlan& plan, const Overlay& overlay, const std::vector<bool>& is_dynamic,
               std::span<const Port> ports, Aliasing aliasing);

}  // namespace deputy
