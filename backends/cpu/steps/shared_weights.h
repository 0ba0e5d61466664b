// Programs that would pack the same constants in the same way share one copy: the interpreters of a model, and the
// plans that one of them keeps for different shapes. The copy goes with the last of them.
#pragma once

#include "deputy/cpu/steps/weights.h"

namespace deputy::cpu {

using SharedMatrix = std::shared_ptr<const PackedMatrix>;

// The key of the weight cache. It holds every parameter that affects the packed bytes.
class PackingKey {
 public:
  template <class... Parts>
  explicit PackingKey(const Parts&... parts) {
    (add(parts), ...);
  }

  template <class Part>
  void add(const Part& part) {
    static_assert(std::is_trivially_copyable_v<Part>);
    bytes_.append(reinterpret_cast<const char*>(&part), sizeof part);
  }

  auto operator<=>(const PackingKey&) const = default;

 private:
  std::string bytes_;
};

// Calls `pack`, unless a living program has its result, and gives the constants back to the host. Without a key
// nothing is shared.
Result<SharedMatrix> share_packed(const Setup& setup, std::span<const int> constants, std::optional<PackingKey> key,
                                  const std::function<Result<PackedMatrix>()>& pack);

// A living program's packed copy of the constant with this identity, as so many rows for unpack_row(). Null if there is
// none. It allocates nothing.
SharedMatrix find_packed_table(const void* identity, int rows);

// The same as share_packed() for pack(setup, weights, how...).
template <class Pack, class... How>
Result<SharedMatrix> pack_once(Pack* pack, const Setup& setup, const Weights& weights, const How&... how) {
  std::optional<PackingKey> key;
  if (!weights.index)
    key.emplace(pack, weights.channels, weights.rescaling, weights.block_size, weights.has_taps_last, how...);
  const auto& blocks = setup.partition.graph().tensor(weights.tensor).quantization.blocks;
  const std::array constants{weights.tensor, weights.dequantized, weights.bias, blocks ? blocks->scales : kAbsent};
  return share_packed(setup, constants, std::move(key), [&] { return pack(setup, weights, how...); });
}

}  // namespace deputy::cpu
