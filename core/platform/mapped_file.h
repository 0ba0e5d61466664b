#pragma once

#include <memory>
#include <string>

#include "deputy/base/result.h"
#include "deputy/platform/memory.h"

namespace deputy {

// A whole file, read-only. A pipe, which cannot be mapped, is read into memory.
class MappedFile {
 public:
  static Result<std::shared_ptr<const MappedFile>> open(const std::string& path);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Bytes bytes() const { return bytes_; }
  bool holds(Bytes range) const;  // by where it starts

  // Lets the system take back the pages of `range`, if it lies in this file. They return when next read.
  void drop_pages(Bytes range) const;

 private:
  MappedFile() = default;

  Bytes bytes_;
  AlignedBuffer copy_;
  bool mapped_ = false;
};

}  // namespace deputy
