#include "deputy/data/zip.h"

#include <zip.h>

#include <algorithm>

#include "deputy/data/bytes.h"

namespace deputy::data {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64Locator = "PK\6\7";
constexpr size_t kEndSize = 22;  // without the archive's comment
constexpr size_t kEnd64LocatorSize = 20;

constexpr uint16_t kFirstOf1980 = 1 << 5 | 1;  // the format's earliest date
constexpr uint64_t kMaxDeflateRatio = 1032;

// An archive that was simply appended to a file counts its offsets from its own start, which libzip must be given.
Bytes from_origin(Bytes file) {
  const size_t end = as_text(file).rfind(kEnd);
  if (end == std::string_view::npos || end < kEnd64LocatorSize ||
      as_text(file).substr(end - kEnd64LocatorSize).starts_with(kEnd64Locator))
    return file;
  const uint64_t claimed_end = integer_at(file, end + 16, 4) + integer_at(file, end + 12, 4);
  return file.subspan(end - std::min<uint64_t>(claimed_end, end));
}

}  // namespace

// An open archive, and the memory that libzip reads or writes in place of a file. libzip's own buffer source would not
// tell which bytes it has read, nor let the written ones start at an offset.
struct ZipArchive {
  ZipArchive() { zip_error_init(&error); }
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;
  ~ZipArchive() {
    zip_discard(handle);
    zip_error_fini(&error);
  }

  Status open(int flags) {
    zip_source_t* source = zip_source_function_create(serve, this, &error);
    if (source != nullptr) handle = zip_open_from_source(source, flags, &error);
    if (handle != nullptr) return {};
    zip_source_free(source);
    DEPUTY_REQUIRE(zip_error_code_zip(&error) != ZIP_ER_NOZIP,
                   "the archive is cut short or damaged: it has no table of contents");
    return Error("the archive is damaged: {}", zip_error_strerror(&error));
  }

  static zip_int64_t serve(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    ZipArchive& self = *static_cast<ZipArchive*>(state);
    const auto seek = [&](uint64_t end) {
      const zip_int64_t target = zip_source_seek_compute_offset(self.position, end, data, size, &self.error);
      if (target >= 0) self.position = target;
      return std::min<zip_int64_t>(target, 0);
    };
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&self.error, data, size);
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = self.input.size();
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_READ:
        self.last_read = self.input.subspan(self.position, std::min<uint64_t>(size, self.input.size() - self.position));
        std::ranges::copy(self.last_read, static_cast<std::byte*>(data));
        self.position += self.last_read.size();
        return std::ssize(self.last_read);
      case ZIP_SOURCE_BEGIN_WRITE: self.position = self.output_start; return 0;
      case ZIP_SOURCE_WRITE:
        self.output.replace(self.position - self.output_start, size, static_cast<const char*>(data), size);
        self.position += size;
        return static_cast<zip_int64_t>(size);
      case ZIP_SOURCE_SEEK: return seek(self.input.size());
      case ZIP_SOURCE_SEEK_WRITE: return seek(self.output_start + self.output.size());
      case ZIP_SOURCE_TELL:
      case ZIP_SOURCE_TELL_WRITE: return static_cast<zip_int64_t>(self.position);
      default: return 0;  // opening, closing, committing and freeing need no work
    }
  }

  Bytes input;
  Bytes last_read;
  std::string output;
  uint64_t output_start = 0;
  uint64_t position = 0;
  zip_error_t error;
  zip_t* handle = nullptr;
};

bool is_zip(Bytes file) { return as_text(file).starts_with(kLocalHeader) || as_text(file).starts_with(kEnd); }

bool ends_with_zip(Bytes file) {
  const Bytes tail = file.last(std::min<size_t>(file.size(), kEndSize + UINT16_MAX));
  const size_t end = as_text(tail).rfind(kEnd);
  return end != std::string_view::npos && end + kEndSize <= tail.size() &&
         end + kEndSize + integer_at(tail, end + 20, 2) == tail.size();  // the record's comment is all that follows
}

Result<std::vector<ZipMember>> list_zip(Bytes file) {
  const auto archive = std::make_shared<ZipArchive>();
  archive->input = from_origin(file);
  DEPUTY_TRY(archive->open(ZIP_RDONLY));
  std::vector<ZipMember> members;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive->handle, 0); ++index) {
    zip_stat_t stat;
    DEPUTY_REQUIRE(zip_stat_index(archive->handle, index, 0, &stat) == 0, "the archive is damaged: {}",
                   zip_strerror(archive->handle));
    const std::string name = zip_get_name(archive->handle, index, ZIP_FL_ENC_RAW);
    DEPUTY_REQUIRE(stat.encryption_method == ZIP_EM_NONE, "'{}' is encrypted", name);
    const bool is_deflated = stat.comp_method == ZIP_CM_DEFLATE;
    DEPUTY_REQUIRE(is_deflated || stat.comp_method == ZIP_CM_STORE,
                   "'{}' is compressed by method {}; only stored and deflated members can be read", name,
                   stat.comp_method);
    // Callers allocate by the claimed size, so it must be one that the stored bytes could have.
    DEPUTY_REQUIRE(stat.comp_size <= file.size(), "the archive is damaged: it refers to bytes past its end");
    DEPUTY_REQUIRE(is_deflated ? stat.size / kMaxDeflateRatio <= stat.comp_size : stat.size == stat.comp_size,
                   "the archive is damaged: '{}' claims to hold {} bytes in {}", name, stat.size, stat.comp_size);
    if (!name.ends_with('/')) members.push_back({name, stat.size, archive, stat.index});
  }
  return members;
}

struct ZipReader::State {
  std::shared_ptr<ZipArchive> archive;
  uint64_t unread = 0;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file{nullptr, zip_fclose};
  Bytes consumed;
};

ZipReader::ZipReader(std::unique_ptr<State> state) : state_(std::move(state)) {}
ZipReader::~ZipReader() = default;

Result<std::unique_ptr<ZipReader>> ZipReader::open(const ZipMember& member) {
  std::unique_ptr<State> state(new State{member.archive, member.size});
  state->file.reset(zip_fopen_index(member.archive->handle, member.index, 0));
  DEPUTY_REQUIRE(state->file, "the archive is damaged: {}", zip_strerror(member.archive->handle));
  return std::unique_ptr<ZipReader>(new ZipReader(std::move(state)));
}

Status ZipReader::read(std::span<std::byte> target) {
  auto& [archive, unread, file, consumed] = *state_;
  DEPUTY_REQUIRE(target.size() <= unread, "the data is cut short");
  archive->last_read = {};
  DEPUTY_REQUIRE(zip_fread(file.get(), target.data(), target.size()) == std::ssize(target),
                 "the compressed data is damaged");
  if (const Bytes last = archive->last_read; !last.empty())
    consumed = consumed.empty() ? last : Bytes(consumed.data(), last.data() + last.size());
  unread -= target.size();
  // libzip compares the checksum when a read meets the member's end.
  std::byte beyond{};
  DEPUTY_REQUIRE(unread > 0 || zip_fread(file.get(), &beyond, 1) == 0,
                 "the data is damaged: it does not match its checksum");
  return {};
}

Bytes ZipReader::consumed() const { return state_->consumed; }

Result<std::vector<std::byte>> extract(const ZipMember& member, uint64_t limit) {
  const std::unique_ptr<ZipReader> reader = DEPUTY_TRY(ZipReader::open(member));
  std::vector<std::byte> contents(std::min(limit, member.size));
  DEPUTY_TRY(reader->read(contents));
  return contents;
}

Result<std::string> encode_zip(const std::vector<ZipEntry>& entries, size_t start) {
  // libzip writes nothing for an empty archive, which NumPy could then not open.
  if (entries.empty()) return std::string(kEnd) + std::string(kEndSize - kEnd.size(), '\0');
  ZipArchive archive;
  archive.output_start = start;
  DEPUTY_TRY(archive.open(ZIP_TRUNCATE));
  zip_t* handle = archive.handle;
  for (const ZipEntry& entry : entries) {
    DEPUTY_REQUIRE(entry.name.size() < UINT16_MAX, "the name '{:.40}...' is too long for an archive", entry.name);
    zip_source_t* contents = zip_source_buffer(handle, entry.contents.data(), entry.contents.size(), /*freep=*/0);
    const zip_int64_t index = zip_file_add(handle, entry.name.c_str(), contents, ZIP_FL_ENC_GUESS);
    if (index < 0) zip_source_free(contents);
    DEPUTY_REQUIRE(index >= 0 && zip_set_file_compression(handle, index, ZIP_CM_STORE, 0) == 0 &&
                       zip_file_set_dostime(handle, index, 0, kFirstOf1980, 0) == 0,
                   "'{}' cannot be added to an archive: {}", entry.name, zip_strerror(handle));
  }
  DEPUTY_REQUIRE(zip_close(handle) == 0, "the archive cannot be written: {}", zip_strerror(handle));
  archive.handle = nullptr;
  return std::move(archive.output);
}

}  // namespace deputy::data
