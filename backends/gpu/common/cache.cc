#include "deputy/gpu/cache.h"

namespace deputy::gpu {
namespace {

DiskCache::Kind kernels{"deputy kernel 1", ".kernel", "compiled kernels", 256 << 20};

}  // namespace

KernelCache::KernelCache(const std::string& where, std::string compiler)
    : files_(kernels, where), compiler_(std::move(compiler)) {}

std::string KernelCache::key_for(const Variant& variant, Bytes code) const {
  const std::string facts = format("{} {} {}", compiler_, digest_of(code), join(variant.spec_constants));
  return digest_of(std::as_bytes(std::span(facts)));
}

std::optional<std::vector<std::byte>> KernelCache::load(const Variant& variant, Bytes code) const {
  return files_.load(key_for(variant, code));
}

void KernelCache::store(const Variant& variant, Bytes code, Bytes binary) const {
  files_.store(key_for(variant, code), binary);
}

}  // namespace deputy::gpu
