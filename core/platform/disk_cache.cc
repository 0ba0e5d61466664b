#include "deputy/platform/disk_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "deputy/base/log.h"
#include "deputy/platform/output_file.h"

namespace deputy {
namespace {

namespace fs = std::filesystem;

uintmax_t size_on_disk(uintmax_t size) { return (size / 4096 + 1) * 4096; }

std::string default_folder() {
  const char* cache = secure_getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return format("{}/deputy", cache);
  const char* home = secure_getenv("HOME");
  return home != nullptr && *home == '/' ? format("{}/.cache/deputy", home) : "";
}

}  // namespace

std::string digest_of(Bytes bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return format("{:016x}{:016x}", hash.high64, hash.low64);
}

uint64_t hash_of(Bytes bytes, uint64_t seed) { return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed); }

DiskCache::DiskCache(Kind& kind, const std::string& where) : kind_(kind) {
  if (where != "off") folder_ = where == "auto" ? default_folder() : where;
}

// A file is this and then the entry, whose reader may crash on a damaged one.
std::string DiskCache::header_for(const std::string& key, Bytes entry) const {
  return format("{}\n{}\n{}\n", kind_.format, key, digest_of(entry));
}

std::string DiskCache::path_for(const std::string& key) const {
  return format("{}/{}{}", folder_, key, kind_.extension);
}

std::optional<std::vector<std::byte>> DiskCache::load(const std::string& key) const {
  if (!is_on()) return std::nullopt;
  std::error_code error;
  const uintmax_t size = fs::file_size(path_for(key), error);
  std::string header(header_for(key, {}).size(), '\0');
  if (error || size < header.size() || size > kind_.largest_size) return std::nullopt;
  std::vector<std::byte> entry(size - header.size());
  std::ifstream file(path_for(key), std::ios::binary);
  file.read(header.data(), std::ssize(header)).read(reinterpret_cast<char*>(entry.data()), std::ssize(entry));
  if (!file || header != header_for(key, entry)) return std::nullopt;
  return entry;
}

void DiskCache::store(const std::string& key, Bytes entry) const {
  if (!is_on() || entry.empty()) return;
  const std::string contents = header_for(key, entry).append(reinterpret_cast<const char*>(entry.data()), entry.size());
  std::error_code ignored;  // the write says what is wrong
  fs::create_directories(folder_, ignored);
  if (const Status status = write_file(path_for(key), std::as_bytes(std::span(contents))); !status.ok()) {
    if (!kind_.has_complained.exchange(true))
      log_line(format("{} are not being cached: {}", kind_.contents, status.error().message()));
    return;
  }
  // Listing the folder is slow, so that is done at first and then whenever it may have grown by a sixteenth.
  const uintmax_t size = size_on_disk(contents.size()), before = kind_.written.fetch_add(size);
  const uintmax_t interval = kind_.largest_size / 16;
  if (before == 0 || before / interval != (before + size) / interval) trim();
}

// Another process may be doing the same.
void DiskCache::trim() const {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> files;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error), end; !error && file != end; file.increment(error)) {
    std::error_code gone;
    const uintmax_t size = file->file_size(gone);
    if (!gone && file->path().extension() == kind_.extension)
      files.emplace_back(file->last_write_time(gone), size_on_disk(size), *file);
  }
  std::ranges::sort(files, std::greater());
  uintmax_t total = 0;
  for (const auto& [time, size, path] : files) {
    if (total += size; total > kind_.largest_size) fs::remove(path, error);
  }
}

}  // namespace deputy
