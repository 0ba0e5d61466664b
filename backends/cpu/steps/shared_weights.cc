#include "deputy/cpu/steps/shared_weights.h"

#include <map>

#include "deputy/base/immortal.h"
#include "deputy/platform/fork.h"

namespace deputy::cpu {
namespace {

// The matrices that some program still has.
class Shelf {
 public:
  static Shelf& common() {
    return immortal([] { return Shelf(); });
  }

  SharedMatrix find(const Recipe& recipe) {
    const std::lock_guard lock(process_mutex());
    const auto found = matrices_.find(recipe);
    return found != matrices_.end() ? found->second.lock() : nullptr;
  }

  void put(const Recipe& recipe, const SharedMatrix& matrix) {
    const std::lock_guard lock(process_mutex());
    matrices_[recipe] = matrix;
  }

  // Two threads may have packed at once, and the other's copy stays.
  void forget_if_unused(const Recipe& recipe) {
    const std::lock_guard lock(process_mutex());
    const auto found = matrices_.find(recipe);
    if (found != matrices_.end() && found->second.expired()) matrices_.erase(found);
  }

 private:
  std::map<Recipe, std::weak_ptr<const PackedMatrix>> matrices_;
};

struct Holder {
  std::shared_ptr<BufferPool> memory;
  PackedMatrix matrix;
  std::optional<Recipe> recipe;

  ~Holder() {
    if (recipe) Shelf::common().forget_if_unused(*recipe);
  }
};

}  // namespace

Result<SharedMatrix> share_packed(const Setup& setup, std::span<const int> constants, std::optional<Recipe> recipe,
                                  const std::function<Result<PackedMatrix>()>& pack) {
  if (recipe) recipe->add(setup.kernels.lanes);
  for (const int tensor : constants) {
    const void* identity = tensor != kAbsent ? setup.partition.graph().identity(tensor) : nullptr;
    if (tensor != kAbsent && identity == nullptr) recipe.reset();
    if (recipe) recipe->add(identity);
  }

  Shelf& shelf = Shelf::common();
  SharedMatrix matrix = recipe ? shelf.find(*recipe) : nullptr;
  if (matrix == nullptr) {
    PackedMatrix packed = DEPUTY_TRY(pack());
    const std::shared_ptr<const Holder> holder(new Holder{setup.memory, std::move(packed), std::move(recipe)});
    matrix = {holder, &holder->matrix};
    if (holder->recipe) shelf.put(*holder->recipe, matrix);
  }
  for (const int tensor : constants) {
    if (tensor != kAbsent) setup.release(tensor);
  }
  return matrix;
}

}  // namespace deputy::cpu
