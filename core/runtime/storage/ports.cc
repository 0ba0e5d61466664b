#include "deputy/runtime/storage/ports.h"

#include <algorithm>

namespace deputy {
namespace {

std::string_view why_copied(const Binding& binding, bool is_dynamic, size_t size) {
  if (is_dynamic || binding.sink != nullptr) return "its size depends on the data";
  if (binding.is_padded || is_aligned_and_padded(binding.memory, size)) return {};
  if (reinterpret_cast<uintptr_t>(binding.memory.data()) % kCacheLine != 0) return "it is not aligned to 64 bytes";
  return "the 64 bytes after it may not be readable";
}

}  // namespace

bool Binding::operator==(const Binding& other) const {
  const auto fields = [](const Binding& b) {
    return std::tuple(b.memory.data(), b.memory.size(), b.tensor, b.direction, b.is_padded, b.is_state, b.is_own,
                      b.is_on_device, b.sink);
  };
  return fields(*this) == fields(other);
}

Status PortFinder::find(const Overlay& overlay, const std::vector<bool>& is_dynamic, std::span<const Binding> bindings,
                        bool copies_all) {
  ports_.clear();
  extents_.clear();
  for (const Binding& binding : bindings) {
    const Tensor& tensor = overlay.tensor(binding.tensor);
    const bool has_size = !is_dynamic[binding.tensor] && has_fixed_size(tensor) && binding.sink == nullptr;
    const size_t size = has_size ? size_of_value(tensor) : binding.memory.size();
    DEPUTY_REQUIRE(size <= binding.memory.size(), "{} needs {} bytes, but its buffer has {}",
                   overlay.graph().tensor_label(binding.tensor), size, binding.memory.size());
    const int index = static_cast<int>(ports_.size());
    Port& port = ports_.emplace_back(Port{binding.tensor, binding.direction, {}, index});
    port.is_own = binding.is_own;
    port.is_on_device = binding.is_on_device;
    if (binding.is_own) continue;
    port.needs_copy = why_copied(binding, is_dynamic[binding.tensor], size);
    if (copies_all) port.needs_copy = "every tensor keeps memory of its own";
    if (tensor.is_variable && binding.direction == Direction::input) port.needs_copy = "the subgraph changes it";
    port.is_state = binding.is_state;
    const auto begin = reinterpret_cast<uintptr_t>(binding.memory.data());
    if (size > 0) extents_.push_back({begin, begin + size, index});
  }

  std::ranges::sort(extents_, {}, [](const Extent& extent) { return std::pair(extent.begin, extent.port); });
  for (size_t first = 0, last = 0; first < extents_.size(); first = last) {
    uintptr_t end = extents_[first].end;
    for (; last < extents_.size() && extents_[last].begin < end; ++last) end = std::max(end, extents_[last].end);
    if (last - first > 1) DEPUTY_TRY(form_group(overlay.graph(), std::span(extents_).subspan(first, last - first)));
  }
  return {};
}

// `overlapping` are in the order of their addresses. Inputs that only overlap each other need no care.
Status PortFinder::form_group(const Graph& graph, std::span<const Extent> overlapping) {
  const Extent* written = nullptr;
  int group = overlapping[0].port;
  bool is_exact = true;
  for (const Extent& extent : overlapping) {
    const Port& port = ports_[extent.port];
    const Extent& neighbour = &extent == overlapping.data() ? overlapping[1] : overlapping[0];
    DEPUTY_REQUIRE(port.direction != Direction::variable, "{} is a variable, but its buffer overlaps that of {}",
                   graph.tensor_label(port.tensor), graph.tensor_label(ports_[neighbour.port].tensor));
    group = std::min(group, extent.port);
    is_exact = is_exact && extent.begin == neighbour.begin && extent.end == neighbour.end;
    if (port.direction != Direction::output) continue;
    if (written != nullptr && extent.begin < written->end) {
      const int other = ports_[written->port].tensor;
      DEPUTY_REQUIRE(other == port.tensor && extent.begin == written->begin,
                     "{} and {} are both written, but their buffers overlap", graph.tensor_label(other),
                     graph.tensor_label(port.tensor));
      is_exact = false;
    }
    written = &extent;
  }
  if (written == nullptr) return {};
  for (const Extent& extent : overlapping) {
    ports_[extent.port].group = group;
    ports_[extent.port].is_exact = is_exact;
  }
  return {};
}

}  // namespace deputy
