#include "deputy/base/arena_planner.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

#include "deputy/base/bytes.h"
#include "deputy/base/math.h"

namespace deputy {
namespace {

struct Extent {
  size_t begin;
  size_t end;
};

// The memory in use at each step, as a segment tree over the steps. A buffer is noted at the few tree nodes that make
// up its life, and at all that lie above those. Each node merges what touches, so even where thousands of buffers are
// alive at once, a search meets only the gaps between them.
class Occupancy {
 public:
  explicit Occupancy(int steps) : leaves_(std::bit_ceil(static_cast<size_t>(steps))), nodes_(2 * leaves_) {}

  void add(const ArenaRequest& request, Extent extent) {
    visit(request, [&](Node& node, bool is_covered) {
      insert(node.sometimes, extent);
      if (is_covered) insert(node.throughout, extent);
    });
  }

  size_t lowest_gap(const ArenaRequest& request, size_t size) {
    std::vector<const Extents*> taken;
    visit(request,
          [&](Node& node, bool is_covered) { taken.push_back(is_covered ? &node.sometimes : &node.throughout); });
    for (size_t offset = 0;;) {
      const size_t before = offset;
      for (const Extents* extents : taken) offset = lowest_gap_in(*extents, offset, size);
      if (offset == before) return offset;
    }
  }

 private:
  using Extents = std::map<size_t, size_t>;  // begin to end; they neither overlap nor touch

  struct Node {
    Extents throughout;  // taken at all of the node's steps, unless a node above says so
    Extents sometimes;   // taken at any of them, likewise
  };

  static void insert(Extents& extents, Extent extent) {
    auto next = extents.upper_bound(extent.end);
    while (next != extents.begin() && std::prev(next)->second >= extent.begin) {
      --next;
      extent = {std::min(extent.begin, next->first), std::max(extent.end, next->second)};
      next = extents.erase(next);
    }
    extents.emplace_hint(next, extent.begin, extent.end);
  }

  static size_t lowest_gap_in(const Extents& extents, size_t offset, size_t size) {
    auto next = extents.upper_bound(offset);
    if (next != extents.begin()) offset = std::max(offset, std::prev(next)->second);
    for (; next != extents.end() && next->first < offset + size; ++next) offset = next->second;
    return offset;
  }

  // Calls `at` for the nodes whose steps all lie in the request's life, and for those on the way down to them.
  template <class At>
  void visit(const ArenaRequest& request, const At& at, size_t node = 1, size_t first = 0, size_t depth = 0) {
    const size_t last = first + (leaves_ >> depth) - 1;
    if (std::cmp_less(last, request.first_step) || std::cmp_greater(first, request.last_step)) return;
    const bool is_covered =
        std::cmp_less_equal(request.first_step, first) && std::cmp_less_equal(last, request.last_step);
    at(nodes_[node], is_covered);
    if (is_covered) return;
    visit(request, at, 2 * node, first, depth + 1);
    visit(request, at, 2 * node + 1, first + (leaves_ >> (depth + 1)), depth + 1);
  }

  size_t leaves_;
  std::vector<Node> nodes_;
};

}  // namespace

// Largest first: the big buffers decide the arena's size, and the small ones fill the gaps that they leave.
ArenaLayout plan_arena(std::span<const ArenaRequest> requests, MemoryReuse reuse, size_t gap) {
  std::vector<size_t> order(requests.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return requests[i].size; });

  ArenaLayout layout{std::vector<size_t>(requests.size())};
  int steps = 1;
  for (const ArenaRequest& request : requests) steps = std::max(steps, request.last_step + 1);
  Occupancy occupancy(steps);
  for (const size_t i : order) {
    if (requests[i].size == 0) continue;
    const size_t size = round_up(requests[i].size + gap, kCacheLine);
    size_t offset = layout.size;
    if (reuse == MemoryReuse::on) {
      offset = occupancy.lowest_gap(requests[i], size);
      occupancy.add(requests[i], {offset, offset + size});
    }
    layout.offsets[i] = offset;
    layout.size = std::max(layout.size, offset + size);
  }
  return layout;
}

}  // namespace deputy
