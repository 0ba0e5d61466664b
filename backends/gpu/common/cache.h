// Compiled kernels on disk.
#pragma once

#include "deputy/gpu/kernels.h"
#include "deputy/platform/disk_cache.h"

namespace deputy::gpu {

class KernelCache {
 public:
  // `where` is a folder, "auto" for the user's cache folder, or "off". `compiler` names the device and its driver.
  KernelCache(const std::string& where, std::string compiler);

  // `code` is what the driver compiles the variant from.
  std::optional<std::vector<std::byte>> load(const Variant& variant, Bytes code) const;
  void store(const Variant& variant, Bytes code, Bytes binary) const;

  bool is_on() const { return files_.is_on(); }

 private:
  std::string key_for(const Variant& variant, Bytes code) const;

  DiskCache files_;
  std::string compiler_;
};

}  // namespace deputy::gpu
