#include "deputy/data/zip.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <algorithm>
#include <climits>

#include "deputy/data/bytes.h"

namespace deputy::data {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kEnd = "PK\5\6";
constexpr size_t kEndSize = 22;  // without the archive's comment

constexpr int kStored = 0;
constexpr uLong kEncryptedFlag = 1;
constexpr uLong kUtf8Flag = 1 << 11;
constexpr uLong kFirstOf1980 = (1 << 5 | 1) << 16;  // the format's earliest date
constexpr uint64_t kMaxDeflateRatio = 1032;

}  // namespace

// Stands in for the file that minizip would open. It is either read from `source`, or written to `written`.
struct MemoryFile {
  Bytes source;
  std::string written;
  uint64_t start = 0;  // the position of the first written byte
  uint64_t position = 0;

  static MemoryFile& of(void* stream) { return *static_cast<MemoryFile*>(stream); }

  static uLong read(void*, void* stream, void* target, uLong size) {
    MemoryFile& file = of(stream);
    const Bytes part = file.source.subspan(file.position, std::min<uint64_t>(size, file.source.size() - file.position));
    std::ranges::copy(part, static_cast<std::byte*>(target));
    file.position += part.size();
    return part.size();
  }

  static uLong write(void*, void* stream, const void* bytes, uLong size) {
    MemoryFile& file = of(stream);
    file.written.replace(file.position - file.start, size, static_cast<const char*>(bytes), size);
    file.position += size;
    return size;
  }

  static long seek(void*, void* stream, ZPOS64_T offset, int origin) {
    MemoryFile& file = of(stream);
    const uint64_t end = file.source.size() + file.start + file.written.size();
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += file.position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += end;
    if (offset > end) return -1;
    file.position = offset;
    return 0;
  }

  zlib_filefunc64_def callbacks() {
    return {.zopen64_file = [](void* self, const void*, int) { return self; },
            .zread_file = read,
            .zwrite_file = write,
            .ztell64_file = [](void*, void* stream) -> ZPOS64_T { return of(stream).position; },
            .zseek64_file = seek,
            .zclose_file = [](void*, void*) { return 0; },
            .zerror_file = [](void*, void*) { return 1; },  // asked only after a short read, which is an error
            .opaque = this};
  }
};

namespace {

using Unzipper = std::unique_ptr<void, decltype(&unzClose)>;

Result<Unzipper> open_archive(MemoryFile& file) {
  zlib_filefunc64_def callbacks = file.callbacks();
  Unzipper archive(unzOpen2_64("", &callbacks), unzClose);
  DEPUTY_REQUIRE(archive, "the archive is cut short or damaged: its table of contents cannot be found");
  return archive;
}

Result<ZipMember> current_member(unzFile archive, Bytes file) {
  unz_file_info64 info;
  unz64_file_pos position;
  DEPUTY_REQUIRE(unzGetCurrentFileInfo64(archive, &info, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK &&
                     unzGetFilePos64(archive, &position) == UNZ_OK,
                 "the archive is damaged: its table of contents cannot be read");
  std::string name(info.size_filename, '\0');
  DEPUTY_REQUIRE(unzGetCurrentFileInfo64(archive, nullptr, name.data(), name.size(), nullptr, 0, nullptr, 0) == UNZ_OK,
                 "the archive is damaged: a member's name runs past its end");
  DEPUTY_REQUIRE(!(info.flag & kEncryptedFlag), "'{}' is encrypted", name);
  const bool is_deflated = info.compression_method == Z_DEFLATED;
  DEPUTY_REQUIRE(is_deflated || info.compression_method == kStored,
                 "'{}' is compressed by method {}; only stored and deflated members can be read", name,
                 info.compression_method);
  // Callers allocate by the claimed size, so it must be one that the stored bytes could have.
  const uint64_t size = info.uncompressed_size, stored = info.compressed_size;
  DEPUTY_REQUIRE(stored <= file.size(), "the archive is damaged: it refers to bytes past its end");
  DEPUTY_REQUIRE(is_deflated ? size / kMaxDeflateRatio <= stored : size == stored,
                 "the archive is damaged: '{}' claims to hold {} bytes in {}", name, size, stored);
  return ZipMember{std::move(name), size, file, position.pos_in_zip_directory};
}

bool add_entry(zipFile archive, const ZipEntry& entry) {
  const zip_fileinfo info{.dosDate = kFirstOf1980};
  return zipOpenNewFileInZip4(archive, entry.name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr, kStored, /*level=*/0,
                              /*raw=*/0, 0, 0, 0, /*password=*/nullptr, 0, /*versionMadeBy=*/0, kUtf8Flag) == ZIP_OK &&
         zipWriteInFileInZip(archive, entry.contents.data(), entry.contents.size()) == ZIP_OK &&
         zipCloseFileInZip(archive) == ZIP_OK;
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
  std::vector<ZipMember> members;
  if (as_text(file).starts_with(kEnd)) return members;  // minizip does not open an empty archive
  MemoryFile memory{file};
  const Unzipper archive = DEPUTY_TRY(open_archive(memory));
  unz_global_info64 directory{};
  unzGetGlobalInfo64(archive.get(), &directory);
  for (uint64_t i = 0; i < directory.number_entry; ++i) {
    DEPUTY_REQUIRE(i == 0 || unzGoToNextFile(archive.get()) == UNZ_OK,
                   "the archive is damaged: its table of contents ends after {} of {} members", i,
                   directory.number_entry);
    ZipMember member = DEPUTY_TRY(current_member(archive.get(), file));
    if (!member.name.ends_with('/')) members.push_back(std::move(member));
  }
  return members;
}

struct ZipReader::State {
  MemoryFile file;
  Unzipper archive{nullptr, unzClose};
  uint64_t unread = 0;
  uint64_t first_byte = 0;  // of the member's data, in the file
};

ZipReader::ZipReader(std::unique_ptr<State> state) : state_(std::move(state)) {}
ZipReader::~ZipReader() = default;

Result<std::unique_ptr<ZipReader>> ZipReader::open(const ZipMember& member) {
  auto state = std::make_unique<State>();
  state->file.source = member.archive;
  state->archive = DEPUTY_TRY(open_archive(state->file));
  state->unread = member.size;
  const unz64_file_pos position{member.directory_offset, 0};
  unzFile archive = state->archive.get();
  DEPUTY_REQUIRE(unzGoToFilePos64(archive, &position) == UNZ_OK && unzOpenCurrentFile(archive) == UNZ_OK,
                 "the archive is damaged: the member's header does not match the table of contents");
  state->first_byte = unzGetCurrentFileZStreamPos64(archive);
  return std::unique_ptr<ZipReader>(new ZipReader(std::move(state)));
}

Status ZipReader::read(std::span<std::byte> target) {
  DEPUTY_REQUIRE(target.size() <= state_->unread, "the data is cut short");
  while (!target.empty()) {
    const int count =
        unzReadCurrentFile(state_->archive.get(), target.data(), std::min<size_t>(target.size(), INT_MAX));
    DEPUTY_REQUIRE(count > 0, "the compressed data is damaged");
    target = target.subspan(count);
    state_->unread -= count;
    DEPUTY_REQUIRE(state_->unread > 0 || unzCloseCurrentFile(state_->archive.get()) == UNZ_OK,
                   "the data is damaged: it does not match its checksum");
  }
  return {};
}

Bytes ZipReader::consumed() const {
  const MemoryFile& file = state_->file;
  return file.source.first(file.position).subspan(std::min(state_->first_byte, file.position));
}

Result<std::vector<std::byte>> extract(const ZipMember& member, uint64_t limit) {
  const std::unique_ptr<ZipReader> reader = DEPUTY_TRY(ZipReader::open(member));
  std::vector<std::byte> contents(std::min(limit, member.size));
  DEPUTY_TRY(reader->read(contents));
  return contents;
}

Result<std::string> encode_zip(const std::vector<ZipEntry>& entries, size_t start) {
  constexpr size_t kLocalHeaderSize = 30;  // without the name
  size_t end = start;
  for (const ZipEntry& entry : entries) {
    DEPUTY_REQUIRE(entry.name.size() < UINT16_MAX, "the name '{:.40}...' is too long for an archive", entry.name);
    end += kLocalHeaderSize + entry.name.size() + entry.contents.size();
  }
  DEPUTY_REQUIRE(end < UINT32_MAX && entries.size() < UINT16_MAX,
                 "an archive of more than 4 GiB or 65534 members cannot be written");
  MemoryFile file{.start = start, .position = start};
  zlib_filefunc64_def callbacks = file.callbacks();
  zipFile archive = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &callbacks);
  const bool added = std::ranges::all_of(entries, [&](const ZipEntry& entry) { return add_entry(archive, entry); });
  DEPUTY_REQUIRE(zipClose(archive, nullptr) == ZIP_OK && added, "out of memory");
  return std::move(file.written);
}

}  // namespace deputy::data
