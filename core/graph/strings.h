// The bytes of a string tensor: an int32 count, count + 1 int32 offsets from the start, and then the characters.
#pragma once

#include <string_view>

#include "deputy/platform/memory.h"

namespace deputy {

class Strings {
 public:
  // Checks that `bytes` hold exactly `count` strings, all inside them. No bytes at all are that many empty strings.
  static Result<Strings> parse(Bytes bytes, int64_t count);

  int size() const { return count_; }
  std::string_view operator[](int index) const;

 private:
  Strings(Bytes bytes, int count) : bytes_(bytes), count_(count) {}

  Bytes bytes_;
  int count_;
};

Result<size_t> encoded_size(std::span<const std::string_view> strings);

// `to` has encoded_size() bytes.
void encode_strings(std::span<const std::string_view> strings, std::span<std::byte> to);

}  // namespace deputy
