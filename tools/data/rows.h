// An array in a file, one index of its first axis at a time, so that memory does not grow with the file.
#pragma once

#include "deputy/data/npz.h"
#include "deputy/platform/mapped_file.h"

namespace deputy::data {

class Rows {
 public:
  // A .npy file, or else that member of a .npz file.
  static Result<Rows> open(std::shared_ptr<const MappedFile> file, const NpzMember* member = nullptr);

  int count() const { return whole_.shape[0]; }
  ElementType type() const { return row_.type; }
  const Shape& row_shape() const { return row_.shape; }

  Result<Array> next();  // at most count() times

 private:
  Result<Array> read(const NpyHeader& header);

  std::shared_ptr<const MappedFile> file_;
  std::unique_ptr<ZipReader> member_;
  NpyHeader whole_;
  NpyHeader row_;
  size_t position_ = 0;  // in the data
  Array transposed_;     // Fortran's order scatters a row over the file, so such an array is read whole
};

}  // namespace deputy::data
