#include "deputy/platform/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

namespace deputy {
namespace {

Error failure(const std::string& path) { return Error("cannot read {}: {}", path, std::strerror(errno)); }

Result<AlignedBuffer> read_stream(std::FILE* stream, const std::string& path) {
  std::vector<std::byte> bytes;
  std::array<std::byte, 16384> chunk;
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), stream)) {
    bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + count);
  }
  if (std::ferror(stream)) return failure(path);
  return AlignedBuffer::copy_of(bytes);
}

}  // namespace

Result<std::shared_ptr<const MappedFile>> MappedFile::open(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "rbe"), std::fclose);
  struct stat status {};
  if (!stream || fstat(fileno(stream.get()), &status) != 0) return failure(path);
  DEPUTY_REQUIRE(!S_ISDIR(status.st_mode), "cannot read {}: it is a folder", path);

  std::shared_ptr<MappedFile> file(new MappedFile);
  if (S_ISFIFO(status.st_mode)) {
    file->copy_ = DEPUTY_TRY(read_stream(stream.get(), path));
    file->bytes_ = file->copy_.bytes();
  } else if (status.st_size > 0) {
    const auto size = static_cast<size_t>(status.st_size);
    void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(stream.get()), 0);
    if (data == MAP_FAILED) return failure(path);
    file->bytes_ = {static_cast<const std::byte*>(data), size};
    file->mapped_ = true;
  }
  return file;
}

MappedFile::~MappedFile() {
  if (mapped_) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

bool MappedFile::holds(Bytes range) const {
  return reinterpret_cast<uintptr_t>(range.data()) - reinterpret_cast<uintptr_t>(bytes_.data()) < bytes_.size();
}

void MappedFile::drop_pages(Bytes range) const {
  if (!mapped_ || !holds(range)) return;
  const size_t begin = range.data() - bytes_.data();
  const size_t first = begin - begin % static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t end = std::min(begin + range.size(), bytes_.size());
  madvise(const_cast<std::byte*>(bytes_.data()) + first, end - first, MADV_DONTNEED);
}

}  // namespace deputy
