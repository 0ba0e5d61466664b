#include "deputy/quantize/write/model_file.h"

#include <algorithm>

#include "deputy/data/bytes.h"
#include "deputy/data/zip.h"
#include "deputy/format/writer.h"

namespace deputy::quantize {
namespace {

constexpr uint64_t kMostInflated = uint64_t{256} << 20;

// An archive's offsets count from the start of the model, so it is written anew.
Result<std::string> moved_archive(Bytes original, size_t start) {
  std::vector<data::ZipEntry> entries;
  const std::vector<data::ZipMember> members = DEPUTY_TRY(data::list_zip(original));
  for (uint64_t room = kMostInflated + original.size(); const data::ZipMember& member : members) {
    DEPUTY_REQUIRE(member.size <= room, "they inflate to over {} MiB more than the model's size", kMostInflated >> 20);
    room -= member.size;
  }
  for (const data::ZipMember& member : members)
    entries.push_back({member.name, std::string(data::as_text(
                                        DEPUTY_TRY(data::extract(member, member.size).within("'{}'", member.name))))});
  return data::encode_zip(entries, start);
}

}  // namespace

Result<AlignedBuffer> write_with_attachments(const Model& model, Bytes original) {
  AlignedBuffer written = DEPUTY_TRY(rewrite_model(model, original));
  if (!data::ends_with_zip(original)) return written;
  const std::string archive = DEPUTY_TRY(moved_archive(original, written.size()).within("the model's attached files"));
  AlignedBuffer whole = DEPUTY_TRY(AlignedBuffer::allocate(written.size() + archive.size()));
  std::ranges::copy(data::as_bytes(archive), std::ranges::copy(written.bytes(), whole.data()).out);
  return whole;
}

}  // namespace deputy::quantize
