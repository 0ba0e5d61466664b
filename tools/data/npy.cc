#include "deputy/data/npy.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "deputy/base/math.h"
#include "deputy/data/bytes.h"

namespace deputy::data {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = 8;  // after the magic and the version
constexpr size_t kDataAlignment = 64;
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';

struct TypeCode {
  ElementType type;
  std::string_view code;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {ElementType::boolean, "b1"},
    {ElementType::int8, "i1"},
    {ElementType::int16, "i2"},
    {ElementType::int32, "i4"},
    {ElementType::int64, "i8"},
    {ElementType::uint8, "u1"},
    {ElementType::uint16, "u2"},
    {ElementType::uint32, "u4"},
    {ElementType::uint64, "u8"},
    {ElementType::float16, "f2"},
    {ElementType::float32, "f4"},
    {ElementType::float64, "f8"},
    {ElementType::complex64, "c8"},
    {ElementType::complex128, "c16"},
});

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// The header is a Python dictionary with three known keys. Returns the text from the start of one's value.
Result<std::string_view> find_value(std::string_view dictionary, std::string_view key) {
  const size_t at = std::min(dictionary.find(format("'{}'", key)), dictionary.find(format("\"{}\"", key)));
  DEPUTY_REQUIRE(at != std::string_view::npos, "the .npy header is damaged: it has no '{}'", key);
  return skip(dictionary.substr(at + key.size() + 2), " :");
}

Status parse_type(std::string_view text, NpyHeader& header) {
  DEPUTY_REQUIRE(text.starts_with('\'') || text.starts_with('"'), "the array holds records, not numbers");
  const std::string_view description = text.substr(1, text.find(text[0], 1) - 1);
  const std::string_view code = skip(description, "<>|=");
  const auto* known = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  DEPUTY_REQUIRE(code != "O", "the array holds pickled Python objects, not numbers");
  DEPUTY_REQUIRE(known != kTypeCodes.end(), "the array has NumPy type '{:.20}', which is no tensor's type",
                 description);
  header.type = known->type;
  header.swap_bytes = description.starts_with(kNativeOrder == '<' ? '>' : '<');
  return {};
}

Result<Shape> parse_shape(std::string_view text) {
  DEPUTY_REQUIRE(text.starts_with('('), "the .npy header is damaged: its shape is no tuple");
  std::vector<int64_t> dims;
  for (text = skip(text, "( "); !text.starts_with(')'); text = skip(text, "L, ")) {  // Python 2 wrote 3L
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), dims.emplace_back());
    DEPUTY_REQUIRE(parsed.ec == std::errc(), "the .npy header is damaged: its shape is not made of integers");
    text.remove_prefix(parsed.ptr - text.data());
  }
  return Shape::checked(dims);
}

void swap_bytes(Array& array) {
  const bool complex = array.type == ElementType::complex64 || array.type == ElementType::complex128;
  const int width = bit_width(array.type) / (complex ? 16 : 8);
  for (auto part = array.bytes.begin(); part != array.bytes.end(); part += width) std::reverse(part, part + width);
}

void copy_from_fortran_order(Bytes source, Array& array) {
  const Shape& shape = array.shape;
  const size_t width = bit_width(array.type) / 8;
  for (int64_t index = 0; index < shape.elements(); ++index) {
    int64_t rest = index;
    int64_t source_index = 0;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      source_index = source_index * shape[axis] + rest % shape[axis];
      rest /= shape[axis];
    }
    std::copy_n(&source[source_index * width], width, &array.bytes[index * width]);
  }
}

}  // namespace

bool is_npy(Bytes file) { return as_text(file).starts_with(kMagic); }

Result<NpyHeader> read_npy_header(Bytes file) {
  DEPUTY_REQUIRE(is_npy(file), "not a .npy array");
  DEPUTY_REQUIRE(file.size() > kLengthOffset, "the .npy header is cut short");
  const uint64_t version = integer_at(file, kMagic.size(), 1);
  DEPUTY_REQUIRE(version >= 1 && version <= 3, ".npy version {} is unknown; 1 to 3 can be read", version);
  const size_t length_width = version == 1 ? 2 : 4;
  const size_t length = integer_at(file, kLengthOffset, length_width);

  NpyHeader header{.data_offset = kLengthOffset + length_width + length};
  DEPUTY_REQUIRE(header.data_offset <= NpyHeader::kMaxSize, "the .npy header is damaged: it claims {} bytes", length);
  DEPUTY_REQUIRE(header.data_offset <= file.size(), "the .npy header is cut short");
  const std::string_view dictionary = as_text(file).substr(kLengthOffset + length_width, length);
  DEPUTY_TRY(parse_type(DEPUTY_TRY(find_value(dictionary, "descr")), header));
  header.shape = DEPUTY_TRY(parse_shape(DEPUTY_TRY(find_value(dictionary, "shape"))));
  const std::string_view order = DEPUTY_TRY(find_value(dictionary, "fortran_order"));
  header.fortran_order = order.starts_with("True");
  DEPUTY_REQUIRE(header.fortran_order || order.starts_with("False"),
                 "the .npy header is damaged: its order is neither True nor False");
  return header;
}

Status check_npy_size(const NpyHeader& header, size_t file_size) {
  DEPUTY_REQUIRE(file_size == header.file_size(), "the file {}: {}{} takes {}, and {} follow the header",
                 file_size < header.file_size() ? "is cut short" : "holds more than one array", header.type,
                 header.shape, count_of(byte_size(header.type, header.shape), "byte"), file_size - header.data_offset);
  return {};
}

Array decode_npy_data(const NpyHeader& header, Bytes data) {
  Array array{header.type, header.shape, {data.begin(), data.end()}};
  if (header.fortran_order) copy_from_fortran_order(data, array);
  if (header.swap_bytes) swap_bytes(array);
  return array;
}

Result<Array> read_npy(Bytes file) {
  const NpyHeader header = DEPUTY_TRY(read_npy_header(file));
  DEPUTY_TRY(check_npy_size(header, file.size()));
  return decode_npy_data(header, file.subspan(header.data_offset));
}

Result<std::string> encode_npy(const Array& array) {
  const auto* known = std::ranges::find(kTypeCodes, array.type, &TypeCode::type);
  DEPUTY_REQUIRE(known != kTypeCodes.end(), "NumPy has no type for {}", array.type);
  const std::string dictionary = format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{})}}", kNativeOrder,
                                        known->code, join(array.shape), array.shape.rank() == 1 ? "," : "");
  constexpr size_t kPreamble = kLengthOffset + 2;
  const size_t length = round_up(kPreamble + dictionary.size() + 1, kDataAlignment) - kPreamble;

  std::string file(kMagic);
  file += {1, 0, static_cast<char>(length), static_cast<char>(length >> 8)};
  file += format("{:<{}}\n", dictionary, length - 1);
  file += as_text(array.bytes);
  return file;
}

}  // namespace deputy::data
