#include "deputy/gpu/memory.h"

#include <cmath>
#include <cstring>

#include "deputy/base/arena_planner.h"
#include "deputy/base/math.h"

namespace deputy::gpu {
namespace {

// Constants go up in batches, so that neither the allocations are many nor the host's copy is large.
constexpr size_t kBatchBytes = 16 << 20;

void halve_if_it_fits(Value& value, Contents& contents) {
  constexpr float kLargestHalf = 65504;
  std::vector<Float16> halves(value.count);
  for (size_t i = 0; i < halves.size(); ++i) {
    float number = 0;
    std::memcpy(&number, &contents[i * sizeof number], sizeof number);
    if (std::isfinite(number) && std::abs(number) > kLargestHalf) return;
    halves[i] = to_float16(number);
  }
  value.type = kFloat16;
  contents = contents_of(halves);
}

}  // namespace

Result<const Buffer*> Memory::allocate(size_t size) {
  DEPUTY_REQUIRE(size <= limits_.buffer_bytes, "it needs a buffer of {} bytes, and the device's limit is {}", size,
                 limits_.buffer_bytes);
  return buffers_.emplace_back(DEPUTY_TRY(device_.allocate(round_up(size, 4)))).get();
}

Status Memory::upload_constants(const Steps& steps, const sdk::Partition& partition, bool halve) {
  Contents batch;
  std::vector<const Value*> members;
  const auto flush = [&]() -> Status {
    if (members.empty()) return {};
    batch.resize(round_up(batch.size(), 4));
    const Buffer* buffer = DEPUTY_TRY(allocate(batch.size()));
    DEPUTY_TRY(device_.write({buffer, 0, batch.size()}, batch.data()));
    for (const Value* member : members) slices_.at(member).buffer = buffer;
    batch.clear();
    members.clear();
    return {};
  };

  for (const auto& step : steps) {
    for (Value* value : step->values()) {
      if (value == nullptr || !value->is_constant || has(value)) continue;
      Contents contents = DEPUTY_TRY(value->contents());
      if (value->made_from != kAbsent) partition.release_constant(value->made_from);
      if (halve && value->type == kFloat32) halve_if_it_fits(*value, contents);
      if (batch.size() + limits_.alignment + contents.size() > std::min(kBatchBytes, limits_.buffer_bytes))
        DEPUTY_TRY(flush());
      batch.resize(round_up(batch.size(), limits_.alignment));
      slices_[value] = {nullptr, batch.size(), contents.size()};
      members.push_back(value);
      batch.insert(batch.end(), contents.begin(), contents.end());
    }
  }
  return flush();
}

Status Memory::plan(const Steps& steps, bool reuse) {
  // The planner aligns to a unit of its own, which stands for the device's.
  constexpr size_t kUnit = AlignedBuffer::kAlignment;
  const int last = static_cast<int>(steps.size());
  std::vector<const Value*> values;
  std::vector<ArenaRequest> requests;
  std::unordered_map<const Value*, size_t> request_of;
  for (int s = 0; s < last; ++s) {
    for (const Value* value : steps[s]->values()) {
      if (value == nullptr || value->is_constant) continue;
      const auto [entry, is_new] = request_of.try_emplace(value, requests.size());
      if (is_new) {
        values.push_back(value);
        requests.push_back({ceil_div(value->size(), limits_.alignment) * kUnit, value == steps[s]->result ? s : 0});
      }
      requests[entry->second].last_step = value->escapes ? last : s;
    }
  }

  if (!reuse || values.empty()) {  // a driver that checks bounds then checks each value's
    for (const Value* value : values) slices_[value] = {DEPUTY_TRY(allocate(value->size())), 0, value->size()};
    return {};
  }
  const ArenaLayout layout = plan_arena(requests, MemoryReuse::on);
  const Buffer* arena = DEPUTY_TRY(allocate(layout.size / kUnit * limits_.alignment));
  for (size_t i = 0; i < values.size(); ++i)
    slices_[values[i]] = {arena, layout.offsets[i] / kUnit * limits_.alignment, values[i]->size()};
  return {};
}

}  // namespace deputy::gpu
