// Entries on disk, one to a file. A cache is only ever a shortcut: whatever is wrong with it costs a rebuild.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "deputy/platform/memory.h"

namespace deputy {

std::string digest_of(Bytes bytes);  // 128 bits, in hexadecimal
uint64_t hash_of(Bytes bytes, uint64_t seed);

class DiskCache {
 public:
  // One of these for each kind of entry, for the life of the process.
  struct Kind {
    std::string_view format;  // with its version
    std::string_view extension;
    std::string_view contents;  // for a message
    uintmax_t largest_size;     // of all entries in a folder; past it, the oldest go
    std::atomic<uintmax_t> written = 0;
    std::atomic<bool> has_complained = false;
  };

  // `where` is a folder, "auto" for the user's cache folder, or "off".
  DiskCache(Kind& kind, const std::string& where);

  bool is_on() const { return !folder_.empty(); }

  // A key is a digest of all that the entry depends on.
  std::optional<std::vector<std::byte>> load(const std::string& key) const;
  void store(const std::string& key, Bytes entry) const;

 private:
  std::string header_for(const std::string& key, Bytes entry) const;
  std::string path_for(const std::string& key) const;
  void trim() const;

  Kind& kind_;
  std::string folder_;
};

}  // namespace deputy
