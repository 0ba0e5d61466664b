#include "model_file.h"

#include <algorithm>

#include "deputy/format/writer.h"
#include "deputy/io/bytes.h"
#include "deputy/io/zip.h"

namespace deputy::quantize {
namespace {

// An archive's offsets count from the start of the model, so it is written anew.
Result<std::string> moved_archive(Bytes original, size_t start) {
  std::vector<io::ZipEntry> entries;
  for (const io::ZipMember& member : DEPUTY_TRY(io::list_zip(original)))
    entries.push_back({member.name, std::string(io::as_text(
                                        DEPUTY_TRY(io::extract(member, member.size).within("'{}'", member.name))))});
  return io::encode_zip(entries, start);
}

}  // namespace

Result<AlignedBuffer> write_with_attachments(const Model& model, Bytes original) {
  AlignedBuffer written = DEPUTY_TRY(write_model(model));
  if (!io::ends_with_zip(original)) return written;
  const std::string archive = DEPUTY_TRY(moved_archive(original, written.size()).within("the model's attached files"));
  AlignedBuffer whole = DEPUTY_TRY(AlignedBuffer::allocate(written.size() + archive.size()));
  std::ranges::copy(io::as_bytes(archive), std::ranges::copy(written.bytes(), whole.data()).out);
  return whole;
}

}  // namespace deputy::quantize
