// Zip archives in memory, through libzip: .npz files, and the files that are attached to a model.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "deputy/platform/memory.h"

namespace deputy::data {

struct ZipArchive;

// The members of one archive share its state, so only one thread at a time may read them.
struct ZipMember {
  std::string name;
  uint64_t size = 0;  // once inflated, as the archive claims
  std::shared_ptr<ZipArchive> archive;
  uint64_t index = 0;
};

bool is_zip(Bytes file);

// Whether an archive ends the file, whatever comes before it.
bool ends_with_zip(Bytes file);

// In the archive's order, without folders. Inflates nothing.
Result<std::vector<ZipMember>> list_zip(Bytes file);

// A member's contents, a piece at a time.
class ZipReader {
 public:
  static Result<std::unique_ptr<ZipReader>> open(const ZipMember& member);
  ~ZipReader();

  // Fills `target`. The read that reaches the member's end verifies its checksum.
  Status read(std::span<std::byte> target);

  Bytes consumed() const;  // the part of the archive that is not needed again

 private:
  struct State;
  explicit ZipReader(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// The first `limit` bytes, or fewer if the member has fewer. Verifies the checksum if that is all of it.
Result<std::vector<std::byte>> extract(const ZipMember& member, uint64_t limit);

struct ZipEntry {
  std::string name;  // UTF-8
  std::string contents;
};

// Stores the entries uncompressed and undated, so that equal contents make equal files. The archive is to follow
// `start` other bytes.
Result<std::string> encode_zip(const std::vector<ZipEntry>& entries, size_t start = 0);

}  // namespace deputy::data
