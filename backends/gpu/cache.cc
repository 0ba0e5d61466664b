#include "deputy/gpu/cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>

#include "deputy/base/log.h"
#include "deputy/base/output_file.h"

namespace deputy::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "deputy kernel 1";
constexpr std::string_view kExtension = ".kernel";
constexpr uintmax_t kLargestCache = 256 << 20;

std::string digest_of(Bytes bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return format("{:016x}{:016x}", hash.high64, hash.low64);
}

// A file is this and then the binary. Drivers trust a binary, and may crash on a damaged one.
std::string header_for(const std::string& key, Bytes binary) {
  return format("{}\n{}\n{}\n", kFormat, key, digest_of(binary));
}

std::string default_folder() {
  const char* cache = secure_getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return format("{}/deputy", cache);
  const char* home = secure_getenv("HOME");
  return home != nullptr && *home == '/' ? format("{}/.cache/deputy", home) : "";
}

// The oldest go first. Another process may be doing the same.
void trim(const std::string& folder) {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> files;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end; file.increment(error)) {
    std::error_code gone;
    const uintmax_t size = file->file_size(gone);
    if (!gone && file->path().extension() == kExtension) files.emplace_back(file->last_write_time(gone), size, *file);
  }
  std::ranges::sort(files, std::greater());
  uintmax_t total = 0;
  for (const auto& [time, size, path] : files) {
    if (total += size; total > kLargestCache) fs::remove(path, error);
  }
}

}  // namespace

KernelCache::KernelCache(const std::string& where, std::string compiler)
    : folder_(where == "auto"  ? default_folder()
              : where == "off" ? ""
                               : where),
      compiler_(std::move(compiler)) {}

std::string KernelCache::key_for(const Variant& variant, Bytes code) const {
  const std::string facts = format("{} {} {}", compiler_, digest_of(code), join(variant.knobs));
  return digest_of(std::as_bytes(std::span(facts)));
}

std::string KernelCache::path_for(const std::string& key) const { return format("{}/{}{}", folder_, key, kExtension); }

std::optional<std::vector<std::byte>> KernelCache::load(const Variant& variant, Bytes code) const {
  if (!is_on()) return std::nullopt;
  const std::string key = key_for(variant, code);
  std::error_code error;
  const uintmax_t size = fs::file_size(path_for(key), error);
  std::string header(header_for(key, {}).size(), '\0');
  if (error || size < header.size() || size > kLargestCache) return std::nullopt;
  std::vector<std::byte> binary(size - header.size());
  std::ifstream file(path_for(key), std::ios::binary);
  file.read(header.data(), std::ssize(header)).read(reinterpret_cast<char*>(binary.data()), std::ssize(binary));
  if (!file || header != header_for(key, binary)) return std::nullopt;
  return binary;
}

void KernelCache::store(const Variant& variant, Bytes code, Bytes binary) const {
  if (!is_on() || binary.empty()) return;
  const std::string key = key_for(variant, code);
  const std::string contents =
      header_for(key, binary).append(reinterpret_cast<const char*>(binary.data()), binary.size());
  std::error_code ignored;  // the write says what is wrong
  fs::create_directories(folder_, ignored);
  const Status written = write_file(path_for(key), std::as_bytes(std::span(contents)));

  static std::atomic_flag has_trimmed, has_complained;
  if (written.ok() && !has_trimmed.test_and_set()) trim(folder_);
  if (!written.ok() && !has_complained.test_and_set())
    log_line(format("compiled kernels are not being cached: {}", written.error().message()));
}

}  // namespace deputy::gpu
