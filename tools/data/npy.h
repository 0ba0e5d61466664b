// NumPy's file of one array, versions 1 to 3.
#pragma once

#include <string>

#include "deputy/data/array.h"

namespace deputy::data {

struct NpyHeader {
  static constexpr size_t kMaxSize = 1 << 16;

  ElementType type = ElementType::float32;
  Shape shape;
  bool fortran_order = false;
  bool swap_bytes = false;
  size_t data_offset = 0;

  size_t file_size() const { return data_offset + byte_size(type, shape); }
};

bool is_npy(Bytes file);

// Needs no more than the first NpyHeader::kMaxSize bytes.
Result<NpyHeader> read_npy_header(Bytes file);

Status check_npy_size(const NpyHeader& header, size_t file_size);

// `data` is all that follows the header.
Array decode_npy_data(const NpyHeader& header, Bytes data);

Result<Array> read_npy(Bytes file);

// Fails for a type that NumPy lacks.
Result<std::string> encode_npy(const Array& array);

}  // namespace deputy::data
