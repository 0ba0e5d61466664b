// Compiled kernels on disk, one to a file. A cache is only ever a shortcut: whatever is wrong with it costs a rebuild.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deputy/base/memory.h"
#include "deputy/gpu/kernels.h"

namespace deputy::gpu {

class KernelCache {
 public:
  // `where` is a folder, "auto" for the user's cache folder, or "off". `compiler` names the device and its driver.
  KernelCache(const std::string& where, std::string compiler);

  // `code` is what the driver compiles the variant from.
  std::optional<std::vector<std::byte>> load(const Variant& variant, Bytes code) const;
  void store(const Variant& variant, Bytes code, Bytes binary) const;

  bool is_on() const { return !folder_.empty(); }

 private:
  std::string key_for(const Variant& variant, Bytes code) const;
  std::string path_for(const std::string& key) const;

  std::string folder_;
  std::string compiler_;
};

}  // namespace deputy::gpu
