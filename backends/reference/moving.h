// For kernels that move elements without looking at them. Each is written once, by position, and so serves every
// type: whole bytes, packed bits and strings.
#pragma once

#include <cstring>
#include <optional>

#include "deputy/reference/kernel.h"
#include "deputy/reference/view.h"

namespace deputy::reference {

// An input to copy from.
struct Source {
  static Result<Source> of(const Call& call, int input);

  Bytes bytes;
  std::optional<Strings> strings;
};

// An output to copy to, from sources of its own type. Positions count elements.
class Target {
 public:
  explicit Target(const Call& call, int output = 0);

  const Shape& shape() const { return shape_; }

  void copy(const Source& source, int64_t from, int64_t to, int64_t count = 1) {
    if (bits_ < 8) return copy_irregular(source, from, to, count);
    const int size = bits_ / 8;
    if (count > 0) std::memcpy(bytes_.data() + to * size, source.bytes.data() + from * size, count * size);
  }

  void copy(const Source& source, const Shape& shape, const View& from, const View& to);
  void copy_all(const Source& source) {
    if (bits_ < 8 || source.bytes.data() != bytes_.data()) copy(source, 0, 0, shape_.elements());  // or it is in place
  }

  // As TRANSPOSE would, if the source had this shape.
  void copy_transposed(const Source& source, const Shape& shape, std::span<const int> order);

  // With the source's first element.
  void fill(const Source& source) { copy(source, shape_, View(), View::dense(shape_)); }
  void fill_with_zero_bits();
  void fill_with_zero_point();  // or with zero bits, if the output is not quantized

  // Strings reach the output only now, when their size is known.
  Status finish() const;

 private:
  void copy_irregular(const Source& source, int64_t from, int64_t to, int64_t count);

  const Call& call_;
  int output_;
  Shape shape_;
  int bits_;  // 0 for strings
  std::span<std::byte> bytes_;
  std::vector<std::string_view> strings_;
};

bool gives_strings(const Operands& in);
bool gives_fixed_width(const Operands& in);

// For a kernel that makes and finishes its own targets.
template <class Op>
Entry any_type_entry(Status (*run)(const Op&, const Call&)) {
  return entry<Op>({{gives_fixed_width, run}, {.accepts = gives_strings, .run = run, .sizes_outputs = true}});
}

// `move` writes every element of the one output, which has some.
template <class Op, Status (*move)(const Op&, const Call&, Target&)>
Entry moving() {
  return any_type_entry<Op>([](const Op& op, const Call& call) -> Status {
    Target output(call);
    if (output.shape().elements() > 0) DEPUTY_TRY(move(op, call, output));
    return output.finish();
  });
}

}  // namespace deputy::reference
