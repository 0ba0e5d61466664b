#include "deputy/data/zip.h"

#include <zlib.h>

#include <algorithm>
#include <climits>

#include "deputy/data/bytes.h"

namespace deputy::data {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kCentralHeader = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kEnd64Locator = "PK\6\7";

// The records' sizes, without their names and other parts of varying length.
constexpr size_t kLocalHeaderSize = 30;
constexpr size_t kCentralHeaderSize = 46;
constexpr size_t kEndSize = 22;
constexpr size_t kEnd64Size = 56;
constexpr size_t kEnd64LocatorSize = 20;

constexpr uint64_t kStored = 0;
constexpr uint64_t kDeflated = 8;
constexpr uint64_t kEncryptedFlag = 1;
constexpr uint64_t kUtf8Flag = 1 << 11;
constexpr uint64_t kZip64Extra = 1;
constexpr uint64_t kMaxDeflateRatio = 1032;

Result<Bytes> slice(Bytes file, uint64_t offset, uint64_t size) {
  DEPUTY_REQUIRE(offset <= file.size() && size <= file.size() - offset,
                 "the archive is damaged: it refers to bytes past its end");
  return file.subspan(offset, size);
}

Result<Bytes> record_at(Bytes file, uint64_t offset, std::string_view signature, size_t size) {
  const Bytes record = DEPUTY_TRY(slice(file, offset, size));
  DEPUTY_REQUIRE(as_text(record).starts_with(signature), "the archive is damaged: no record begins at byte {}", offset);
  return record;
}

struct Directory {
  uint64_t count;
  uint64_t offset;
  uint64_t origin = 0;  // that offsets count from: not the file's start, if the archive was simply appended
};

Result<Directory> find_directory(Bytes file) {
  const size_t end =
      file.size() < kEndSize ? std::string_view::npos : as_text(file).rfind(kEnd, file.size() - kEndSize);
  DEPUTY_REQUIRE(end != std::string_view::npos, "the archive is cut short: it has no table of contents");
  if (end < kEnd64LocatorSize || !as_text(file).substr(end - kEnd64LocatorSize).starts_with(kEnd64Locator)) {
    const uint64_t offset = integer_at(file, end + 16, 4);
    const uint64_t claimed_end = offset + integer_at(file, end + 12, 4);
    return Directory{integer_at(file, end + 10, 2), offset, end - std::min<uint64_t>(claimed_end, end)};
  }
  const Bytes end64 = DEPUTY_TRY(record_at(file, integer_at(file, end - kEnd64LocatorSize + 8, 8), kEnd64, kEnd64Size));
  return Directory{integer_at(end64, 32, 8), integer_at(end64, 48, 8)};
}

// A 32-bit field that is all ones has its value in the zip64 extra, in the order of `fields`.
void widen(Bytes extras, std::initializer_list<uint64_t*> fields) {
  size_t at = 0;
  while (at < extras.size() && integer_at(extras, at, 2) != kZip64Extra) at += 4 + integer_at(extras, at + 2, 2);
  at += 4;
  for (uint64_t* field : fields) {
    if (*field != UINT32_MAX || at + 8 > extras.size()) continue;
    *field = integer_at(extras, at, 8);
    at += 8;
  }
}

// Moves `offset` to the directory's next record.
Result<ZipMember> read_member(Bytes file, uint64_t& offset) {
  const Bytes header = DEPUTY_TRY(record_at(file, offset, kCentralHeader, kCentralHeaderSize));
  const Bytes name = DEPUTY_TRY(slice(file, offset + header.size(), integer_at(header, 28, 2)));
  const Bytes extras = DEPUTY_TRY(slice(file, offset + header.size() + name.size(), integer_at(header, 30, 2)));
  offset += header.size() + name.size() + extras.size() + integer_at(header, 32, 2);

  const uint64_t method = integer_at(header, 10, 2);
  ZipMember member{.name = std::string(as_text(name)),
                   .deflated = method == kDeflated,
                   .size = integer_at(header, 24, 4),
                   .checksum = static_cast<uint32_t>(integer_at(header, 16, 4))};
  DEPUTY_REQUIRE(!(integer_at(header, 8, 2) & kEncryptedFlag), "'{}' is encrypted", member.name);
  DEPUTY_REQUIRE(method == kStored || method == kDeflated,
                 "'{}' is compressed by method {}; only stored and deflated members can be read", member.name, method);
  uint64_t data_size = integer_at(header, 20, 4);
  uint64_t start = integer_at(header, 42, 4);
  widen(extras, {&member.size, &data_size, &start});

  const Bytes local = DEPUTY_TRY(record_at(file, start, kLocalHeader, kLocalHeaderSize));
  start += local.size() + integer_at(local, 26, 2) + integer_at(local, 28, 2);
  member.data = DEPUTY_TRY(slice(file, start, data_size));
  DEPUTY_REQUIRE(member.deflated ? member.size / kMaxDeflateRatio <= data_size : member.size == data_size,
                 "the archive is damaged: '{}' claims to hold {} bytes in {}", member.name, member.size, data_size);
  return member;
}

Status inflate_into(z_stream& stream, Bytes source, std::span<std::byte> target) {
  const size_t end = stream.total_out + target.size();
  stream.next_in = reinterpret_cast<const Bytef*>(source.data() + stream.total_in);
  stream.next_out = reinterpret_cast<Bytef*>(target.data());
  for (int status = Z_OK; status == Z_OK && stream.total_out < end;) {
    stream.avail_in = std::min<size_t>(source.size() - stream.total_in, UINT_MAX);
    stream.avail_out = std::min<size_t>(end - stream.total_out, UINT_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  DEPUTY_REQUIRE(stream.total_out == end, "the compressed data is damaged");
  return {};
}

uint32_t checksum_of(Bytes bytes, uint32_t so_far = 0) {
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string field(uint64_t value, int width) {
  std::string bytes;
  for (int i = 0; i < width; ++i, value >>= 8) bytes += static_cast<char>(value);
  return bytes;
}

}  // namespace

bool is_zip(Bytes file) { return as_text(file).starts_with(kLocalHeader) || as_text(file).starts_with(kEnd); }

bool ends_with_zip(Bytes file) {
  const Bytes tail = file.last(std::min<size_t>(file.size(), kEndSize + UINT16_MAX));
  const size_t end = as_text(tail).rfind(kEnd);
  return end != std::string_view::npos && end + kEndSize <= tail.size() &&
         end + kEndSize + integer_at(tail, end + 20, 2) == tail.size();  // the record's comment is all that follows
}

Result<std::vector<ZipMember>> list_zip(Bytes file) {
  Directory directory = DEPUTY_TRY(find_directory(file));
  std::vector<ZipMember> members;
  for (uint64_t i = 0; i < directory.count; ++i) {
    ZipMember member = DEPUTY_TRY(read_member(file.subspan(directory.origin), directory.offset));
    if (!member.name.ends_with('/')) members.push_back(std::move(member));
  }
  return members;
}

struct ZipReader::State {
  ZipMember member;
  z_stream stream{};
  uint64_t position = 0;
  uint32_t checksum = 0;
};

ZipReader::ZipReader(const ZipMember& member) : state_(new State{member}) {}

ZipReader::~ZipReader() { inflateEnd(&state_->stream); }

Status ZipReader::read(std::span<std::byte> target) {
  auto& [member, stream, position, checksum] = *state_;
  DEPUTY_REQUIRE(target.size() <= member.size - position, "the data is cut short");
  if (member.deflated) {
    DEPUTY_REQUIRE(stream.state != nullptr || inflateInit2(&stream, -MAX_WBITS) == Z_OK, "out of memory");
    DEPUTY_TRY(inflate_into(stream, member.data, target));
  } else {
    std::ranges::copy(member.data.subspan(position, target.size()), target.begin());
  }
  position += target.size();
  if (!target.empty()) checksum = checksum_of(target, checksum);
  DEPUTY_REQUIRE(position < member.size || checksum == member.checksum,
                 "the data is damaged: it does not match its checksum");
  return {};
}

Bytes ZipReader::consumed() const {
  return state_->member.data.first(state_->member.deflated ? state_->stream.total_in : state_->position);
}

Result<std::vector<std::byte>> extract(const ZipMember& member, uint64_t limit) {
  std::vector<std::byte> contents(std::min(limit, member.size));
  DEPUTY_TRY(ZipReader(member).read(contents));
  return contents;
}

Result<std::string> encode_zip(const std::vector<ZipEntry>& entries, size_t start) {
  const std::string version = field(20, 2);
  const std::string first_of_1980 = field(0, 2) + field(1 << 5 | 1, 2);
  std::string file;
  std::string directory;
  for (const ZipEntry& entry : entries) {
    DEPUTY_REQUIRE(entry.name.size() < UINT16_MAX, "the name '{:.40}...' is too long for an archive", entry.name);
    const std::string size = field(entry.contents.size(), 4);
    const std::string description =
        format("{}{}{}{}{}{}{}{}", version, field(kUtf8Flag, 2), field(kStored, 2), first_of_1980,
               field(checksum_of(as_bytes(entry.contents)), 4), size, size, field(entry.name.size(), 2));
    // The zeros say: no extras, and in the directory no comment, disk number or attributes.
    directory += format("{}{}{}{}{}{}", kCentralHeader, version, description, field(0, 12),
                        field(start + file.size(), 4), entry.name);
    file += format("{}{}{}{}", kLocalHeader, description, field(0, 2), entry.name);
    file += entry.contents;
  }
  DEPUTY_REQUIRE(start + file.size() < UINT32_MAX && entries.size() < UINT16_MAX,
                 "an archive of more than 4 GiB or 65534 members cannot be written");
  const std::string count = field(entries.size(), 2);
  file += format("{}{}{}{}{}{}{}{}", directory, kEnd, field(0, 4), count, count, field(directory.size(), 4),
                 field(start + file.size(), 4), field(0, 2));
  return file;
}

}  // namespace deputy::data
