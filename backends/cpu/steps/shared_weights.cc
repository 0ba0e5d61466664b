#include "deputy/cpu/steps/shared_weights.h"

#include <map>

#include "deputy/base/immortal.h"
#include "deputy/platform/fork.h"

namespace deputy::cpu {
namespace {

// The packed matrices that some program still uses.
class WeightCache {
 public:
  static WeightCache& instance() {
    return immortal([] { return WeightCache(); });
  }

  SharedMatrix find(const PackingKey& key) {
    const std::lock_guard lock(process_mutex());
    const auto found = matrices_.find(key);
    return found != matrices_.end() ? found->second.lock() : nullptr;
  }

  void put(const PackingKey& key, const SharedMatrix& matrix) {
    const std::lock_guard lock(process_mutex());
    matrices_[key] = matrix;
  }

  // Two threads may have packed at once, and the other's copy stays.
  void forget_if_unused(const PackingKey& key) {
    const std::lock_guard lock(process_mutex());
    const auto found = matrices_.find(key);
    if (found != matrices_.end() && found->second.expired()) matrices_.erase(found);
  }

 private:
  std::map<PackingKey, std::weak_ptr<const PackedMatrix>> matrices_;
};

struct Holder {
  std::shared_ptr<BufferPool> memory;
  PackedMatrix matrix;
  std::optional<PackingKey> key;

  ~Holder() {
    if (key) WeightCache::instance().forget_if_unused(*key);
  }
};

}  // namespace

Result<SharedMatrix> share_packed(const Setup& setup, std::span<const int> constants, std::optional<PackingKey> key,
                                  const std::function<Result<PackedMatrix>()>& pack) {
  if (key) key->add(setup.kernels.lanes);
  for (const int tensor : constants) {
    const void* identity = tensor != kAbsent ? setup.partition.graph().identity(tensor) : nullptr;
    if (tensor != kAbsent && identity == nullptr) key.reset();
    if (key) key->add(identity);
  }

  WeightCache& cache = WeightCache::instance();
  SharedMatrix matrix = key ? cache.find(*key) : nullptr;
  if (matrix == nullptr) {
    PackedMatrix packed = DEPUTY_TRY(pack());
    const std::shared_ptr<const Holder> holder(new Holder{setup.memory, std::move(packed), std::move(key)});
    matrix = {holder, &holder->matrix};
    if (holder->key) cache.put(*holder->key, matrix);
  }
  for (const int tensor : constants) {
    if (tensor != kAbsent) setup.release(tensor);
  }
  return matrix;
}

}  // namespace deputy::cpu
