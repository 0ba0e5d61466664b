#include "deputy/runtime/storage/arenas.h"

namespace deputy {

Result<std::shared_ptr<const Memory>> Arenas::take(int height, size_t size) {
  // A small plan must not keep a huge arena alive once the plan that needed it has gone.
  constexpr size_t kMostWaste = 8;
  auto& arenas = by_height_[height];
  std::erase_if(arenas, [](const auto& arena) { return arena.expired(); });
  for (const auto& weak : arenas) {
    std::shared_ptr<const Memory> arena = weak.lock();
    if (size <= arena->size() && arena->size() / kMostWaste <= size) return arena;
  }
  const auto arena = std::make_shared<Memory>(budget_);
  DEPUTY_TRY(arena->resize(size).within("the arena for intermediate tensors"));
  arenas.push_back(arena);
  return std::shared_ptr<const Memory>(arena);
}

size_t Arenas::total_size() const {
  size_t total = 0;
  for (const auto& [height, arenas] : by_height_) {
    for (const auto& weak : arenas) {
      if (const auto arena = weak.lock()) total += arena->size();
    }
  }
  return total;
}

}  // namespace deputy
