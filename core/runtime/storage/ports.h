// Where values enter and leave a subgraph. The application binds its buffers there, and a caller its own tensors.
#pragma once

#include <vector>

#include "deputy/runtime/host/overlay.h"

namespace deputy {

enum class Direction { input, output, variable };

struct Binding {
  int tensor = 0;
  Direction direction = Direction::input;
  std::span<std::byte> memory;
  bool is_padded = false;     // it is known to be like an AlignedBuffer
  bool is_state = false;      // of an output: if it overlaps an input, a run that fails must leave it as it was
  bool is_own = false;        // nothing was bound, so the memory is the runtime's own
  bool is_on_device = false;  // then `memory` is at most the host's copy
  Memory* sink = nullptr;     // of an output, in place of `memory`: it is resized to hold the result

  bool operator==(const Binding& other) const;
};

// All that a layout needs to know of a binding. Addresses are no part of it, so one layout serves many.
struct Port {
  int tensor = 0;
  Direction direction = Direction::input;
  std::string_view needs_copy;  // why kernels cannot use the memory where it lies; empty if they can
  int group = 0;                // the first of the ports that overlap this one and include an output; or itself
  bool is_exact = true;         // all of that group are the very same bytes
  bool is_state = false;
  bool is_own = false;
  bool is_on_device = false;

  bool operator==(const Port&) const = default;
};

// Keeps its lists between calls, and so allocates nothing while they do not grow.
class PortFinder {
 public:
  // Refuses memory that is too small, and an overlap of two things that are written.
  Status find(const Overlay& overlay, const std::vector<bool>& is_dynamic, std::span<const Binding> bindings,
              bool copies_all);

  const std::vector<Port>& ports() const { return ports_; }

 private:
  struct Extent {
    uintptr_t begin;
    uintptr_t end;
    int port;
  };

  Status form_group(const Graph& graph, std::span<const Extent> overlapping);

  std::vector<Port> ports_;
  std::vector<Extent> extents_;
};

}  // namespace deputy
