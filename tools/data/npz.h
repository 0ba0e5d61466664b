// NumPy's archive of named arrays.
#pragma once

#include <string>
#include <vector>

#include "deputy/data/npy.h"
#include "deputy/data/zip.h"

namespace deputy::data {

// An array that is not inflated yet, so that a caller can refuse its type or size first.
struct NpzMember {
  std::string name;
  NpyHeader header;
  ZipMember source;
};

// In the archive's order. The members point into `file`.
Result<std::vector<NpzMember>> list_npz(Bytes file);

// Inflates no more than the member's header calls for.
Result<Array> read_npz_member(const NpzMember& member);

struct NamedArray {
  std::string name;
  Array array;
};

// Keeps the order. A name that is empty or taken gets the array's position added: "_2", "logits_3".
Result<std::string> encode_npz(const std::vector<NamedArray>& arrays);

}  // namespace deputy::data
