#include "deputy/runtime/storage/resources.h"

namespace deputy {

int32_t Resources::handle_for(const std::string& name) {
  const auto [entry, is_new] = handles_.try_emplace(name, static_cast<int32_t>(resources_.size()));
  if (is_new) resources_.push_back({.value = Memory(budget_)});
  return entry->second;
}

Result<Resource*> Resources::at(int32_t handle) {
  DEPUTY_REQUIRE(handle >= 0 && handle < std::ssize(resources_), "there is no resource {}", handle);
  return &resources_[handle];
}

void Resources::clear() {
  for (Resource& resource : resources_) {
    resource.type.reset();
    resource.entries.reset();
  }
}

}  // namespace deputy
