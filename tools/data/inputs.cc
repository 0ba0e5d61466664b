#include "deputy/data/inputs.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <optional>

#include "deputy/data/limit_checker.h"
#include "deputy/data/npz.h"
#include "deputy/data/picture.h"
#include "deputy/data/seeded.h"
#include "deputy/data/slot.h"
#include "deputy/platform/mapped_file.h"

namespace deputy::data {
namespace {

// Smaller values cost too little to be worth allocating the model once more.
constexpr size_t kLargeInputBytes = size_t{16} << 20;

enum class FileKind { npy, npz, picture, raw };

bool has_extension(std::string path, std::initializer_list<std::string_view> extensions) {
  for (char& c : path) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::any_of(extensions, [&](std::string_view extension) { return path.ends_with(extension); });
}

// A file's contents decide its kind. Raw bytes can look like anything, so the names .raw and .bin always mean them, and
// the name of another format never does.
Result<FileKind> kind_of(const std::string& path, Bytes file) {
  if (has_extension(path, {".raw", ".bin"})) return FileKind::raw;
  if (is_npy(file)) return FileKind::npy;
  if (is_zip(file)) return FileKind::npz;
  if (!image_format(file).empty()) return FileKind::picture;
  DEPUTY_REQUIRE(!file.empty(), "the file is empty");
  DEPUTY_REQUIRE(!has_extension(path, {".npy", ".npz", ".jpg", ".jpeg", ".png", ".bmp"}),
                 "the contents are not what the name says, nor any other of .npy, .npz, JPEG, PNG and BMP");
  DEPUTY_REQUIRE(
      !has_extension(path, {".gif", ".webp", ".heic", ".avif", ".tif", ".tiff", ".wav", ".txt", ".csv", ".json"}),
      "files of this kind cannot be read; .npy, .npz, JPEG, PNG, BMP and raw bytes can");
  return FileKind::raw;
}

Status check_raw_size(const Slot& slot, Bytes file) {
  const ElementType type = slot.tensor->type;
  const size_t size = byte_size(type, slot.shape);
  DEPUTY_REQUIRE(file.size() == size, "read as raw data the file has {}, but {} takes {}{}, which is {}",
                 count_of(file.size(), "byte"), slot.label(), type, slot.shape, count_of(size, "byte"));
  return {};
}

// Matches the files to the inputs, each of which takes one value. Only headers are read until all shapes are
// known to be within the limits.
class InputReader {
 public:
  InputReader(std::vector<Slot> slots, const InputOptions& options)
      : slots_(std::move(slots)), options_(options), values_(slots_.size()) {}

  Result<std::vector<Input>> fill() {
    std::vector<std::string> unnamed;
    for (const std::string& argument : options_.files) {
      const size_t equals = argument.find('=');
      if (std::error_code ignored; equals == std::string::npos || std::filesystem::exists(argument, ignored)) {
        unnamed.push_back(argument);
        continue;
      }
      const Slot* slot = DEPUTY_TRY(find_slot(slots_, argument.substr(0, equals)).within("--input {}", argument));
      DEPUTY_TRY(add_file(argument.substr(equals + 1), slot));
    }
    for (const std::string& path : unnamed) DEPUTY_TRY(add_file(path, nullptr));

    DEPUTY_TRY(check_limits());

    std::vector<Input> inputs;
    for (const Slot& slot : slots_) {
      const std::optional<Pending>& value = values_[slot.index];
      inputs.push_back(value ? DEPUTY_TRY(value->read().within("{}", value->origin))
                             : seeded_input(slot, options_.seed));
      inputs.back().label = slot.label();
      if (Array& array = inputs.back().array; array.type == ElementType::boolean) {  // kernels may count on 0 and 1
        for (std::byte& flag : array.bytes) flag = std::byte{flag != std::byte{0}};
      }
    }
    return inputs;
  }

 private:
  struct Pending {
    Shape shape;
    std::string origin;  // for messages
    std::function<Result<Input>()> read;
  };

  Status check_limits() const {
    LimitChecker checker(options_.limits);
    std::vector<Shape> shapes;
    for (const Slot& slot : slots_) {
      shapes.push_back(values_[slot.index] ? values_[slot.index]->shape : slot.shape);
      DEPUTY_TRY(checker.take(slot.tensor->type, shapes.back()).within("{}", slot.label()));
    }
    return options_.try_shapes && checker.taken() > kLargeInputBytes ? options_.try_shapes(shapes) : Status();
  }

  Status add_file(const std::string& path, const Slot* slot) {
    files_.push_back(DEPUTY_TRY(MappedFile::open(path)));
    return add_contents(path, files_.back()->bytes(), slot).within("{}", path);
  }

  Status add_contents(const std::string& path, Bytes file, const Slot* slot) {
    const FileKind kind = DEPUTY_TRY(kind_of(path, file));
    if (kind == FileKind::npz) return add_archive(path, DEPUTY_TRY(list_npz(file)), slot);
    if (!slot) slot = DEPUTY_TRY(next_open());
    if (kind == FileKind::picture) return add_picture(path, file, *slot);
    if (kind == FileKind::raw) {
      DEPUTY_TRY(check_raw_size(*slot, file));
      const auto read = [path, file, slot]() -> Result<Input> {
        return Input{{slot->tensor->type, slot->shape, {file.begin(), file.end()}}, path + ", raw bytes"};
      };
      return put(*slot, {slot->shape, path, read});
    }
    const NpyHeader header = DEPUTY_TRY(read_npy_header(file));
    DEPUTY_TRY(slot->accepts(header.type, header.shape));
    const auto read = [path, file]() -> Result<Input> { return Input{DEPUTY_TRY(read_npy(file)), path}; };
    return put(*slot, {header.shape, path, read});
  }

  Status add_picture(const std::string& path, Bytes file, const Slot& slot) {
    const Shape shape = DEPUTY_TRY(picture_shape(slot, file));
    const auto read = [this, path, file, &slot]() -> Result<Input> {
      const int channels = DEPUTY_TRY(picture_channels(slot));
      const PixelRange range = find_or_guess_pixel_range(slot, options_.picture, channels);
      Input input = DEPUTY_TRY(read_picture(slot, file, options_.picture.fit, range));
      input.source = format("{}, {}", path, input.source);
      return input;
    };
    return put(slot, {shape, path, read});
  }

  Status add_archive(const std::string& path, const std::vector<NpzMember>& members, const Slot* slot) {
    DEPUTY_REQUIRE(!members.empty(), "the archive has no arrays");
    std::vector<std::string> names;
    size_t matches = 0;
    for (const NpzMember& member : members) {
      const Slot* named = find_named(slots_, member.name);
      if (slot && (named == slot || members.size() == 1)) return add_member(path, member, *slot);
      names.push_back(format("'{}'", member.name));
      matches += named != nullptr;
    }
    if (slot) return Error("none of the arrays {} is named for {}", join(names), slot->label());

    const bool by_name = matches == members.size();
    const bool by_order =
        matches == 0 && std::ssize(members) <= std::ranges::count(values_, false, &std::optional<Pending>::has_value);
    DEPUTY_REQUIRE(by_name || by_order, "the archive has {}, but the model's inputs are {}", join(names),
                   list_names(slots_));
    for (const NpzMember& member : members) {
      slot = by_name ? find_named(slots_, member.name) : DEPUTY_TRY(next_open());
      DEPUTY_TRY(add_member(path, member, *slot));
    }
    return {};
  }

  // The input's own size bounds what is inflated.
  Status add_member(const std::string& path, const NpzMember& member, const Slot& slot) {
    DEPUTY_TRY(slot.accepts(member.header.type, member.header.shape).within("'{}'", member.name));
    const auto read = [path, member]() -> Result<Input> {
      return Input{DEPUTY_TRY(read_npz_member(member)), format("{}, array '{}'", path, member.name)};
    };
    return put(slot, {member.header.shape, format("{}: '{}'", path, member.name), read});
  }

  Result<const Slot*> next_open() const {
    for (const Slot& slot : slots_) {
      if (!values_[slot.index]) return &slot;
    }
    return Error("no input is left for it: the model has {}", count_of(slots_.size(), "input"));
  }

  Status put(const Slot& slot, Pending pending) {
    std::optional<Pending>& value = values_[slot.index];
    DEPUTY_REQUIRE(!value, "{} is already given by {}", slot.label(), value->origin);
    value = std::move(pending);
    return {};
  }

  std::vector<Slot> slots_;
  const InputOptions& options_;
  std::vector<std::shared_ptr<const MappedFile>> files_;
  std::vector<std::optional<Pending>> values_;
};

}  // namespace

Result<std::vector<Input>> make_inputs(const Model& model, const InputOptions& options) {
  std::vector<Slot> slots = DEPUTY_TRY(make_slots_for(model, options.signature, options.shapes));
  for (const Slot& slot : slots) {
    DEPUTY_REQUIRE(bit_width(slot.tensor->type) > 0, "{} has type {}, for which no value can be given here",
                   slot.label(), slot.tensor->type);
  }
  return InputReader(std::move(slots), options).fill();
}

}  // namespace deputy::data
