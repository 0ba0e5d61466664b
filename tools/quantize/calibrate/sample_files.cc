#include "deputy/quantize/sample_files.h"

#include <algorithm>
#include <filesystem>

#include "deputy/data/image.h"
#include "deputy/data/picture.h"
#include "deputy/data/rows.h"

namespace deputy::quantize {
namespace {

namespace fs = std::filesystem;
using data::Slot;

bool holds_pixels(ElementType from, ElementType to) { return from == ElementType::uint8 && data::is_floating(to); }

Status check_conversion(ElementType from, const Slot& slot) {
  const ElementType to = slot.tensor->type;
  const bool is_alike = data::is_numeric(from) && data::is_numeric(to) &&
                        data::is_floating(from) == data::is_floating(to) && slot.tensor->quantization.empty();
  DEPUTY_REQUIRE(from == to || holds_pixels(from, to) || is_alike, "the array is {}, but {} takes {}", from,
                 slot.label(), to);
  return {};
}

// An input without a rank takes any shape, and has its channels last.
int channel_axis_in(const Slot& slot, const Shape& shape) {
  return shape.rank() == slot.shape.rank() ? data::channel_axis(slot) : shape.rank() - 1;
}

int channels_in(const Slot& slot, const Shape& shape) {
  return shape.rank() > 0 ? shape[channel_axis_in(slot, shape)] : 1;
}

// A wrong range ruins the model, and no measurement on the same samples would show it. So none is guessed.
Result<data::PixelRange> require_range(const Slot& slot, const data::PictureOptions& options, int channels,
                                       std::vector<InputPixels>& used) {
  const Result<data::PixelRange> range = find_pixel_range(slot, options, channels);
  DEPUTY_REQUIRE(range.ok(),
                 "{} needs a pixel range, and {}: say what 0 and 255 stand for, as in --range 0,1, or with --mean "
                 "and --std (in Python, mean and std)",
                 slot.label(), range.error().message());
  DEPUTY_TRY(range->check(channels));
  used.push_back({slot.graph, slot.tensor->name, range->mean, range->deviation, std::string(to_string(range->origin)),
                  range->describe(*slot.tensor)});
  return range;
}

Status check_range_is_used(const data::PictureOptions& options, bool has_floats, const std::vector<InputPixels>& used) {
  DEPUTY_REQUIRE(!options.has_range() || !has_floats || !used.empty(),
                 "the data has floats, and only pictures and uint8 arrays are scaled");
  return {};
}

Result<data::Array> convert_row(data::Array row, const Slot& slot, const Shape& shape, const data::PixelRange& range) {
  const ElementType type = slot.tensor->type;
  row.shape = shape;
  if (row.type == type) return row;
  data::Array converted = data::Array::zeros(type, shape);
  size_t plane = 1;  // so many values in a row are of one channel
  for (int axis = channel_axis_in(slot, shape) + 1; axis < shape.rank(); ++axis) plane *= shape[axis];
  for (size_t i = 0; i < static_cast<size_t>(shape.elements()); ++i) {
    data::Number value = data::get(row, i);
    if (!range.mean.empty()) value -= range.mean[i / plane % range.mean.size()];
    if (!range.deviation.empty()) value /= range.deviation[i / plane % range.deviation.size()];
    data::set(converted, i, value);
    DEPUTY_REQUIRE(data::is_floating(type) || data::get(converted, i) == value, "{} does not fit in {}", value, type);
  }
  return converted;
}

// Labels and the files that desktops leave behind are passed over.
Result<std::vector<std::string>> pictures_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::string extension = entry->path().extension();
    for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (extension == ".jpg" || extension == ".jpeg" || extension == ".png" || extension == ".bmp") {
      paths.push_back(entry->path());
    }
  }
  DEPUTY_REQUIRE(!error, "cannot list the folder: {}", error.message());
  DEPUTY_REQUIRE(!paths.empty(), "the folder has no JPEG, PNG or BMP files, so there are no samples");
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

std::vector<std::string> files_named_by(const std::string& path) {
  std::error_code ignored;
  const std::string whole = fs::exists(path, ignored) ? path : path.substr(path.find('=') + 1);
  const auto pictures = pictures_in(whole);
  return pictures.ok() ? *pictures : std::vector{whole};
}

Result<std::vector<InputPixels>> scale_pixels(const std::vector<Slot>& slots, const data::PictureOptions& options,
                                              std::vector<data::Array>& values) {
  std::vector<InputPixels> used;
  bool has_floats = false;
  for (size_t i = 0; i < std::min(slots.size(), values.size()); ++i) {
    data::Array& value = values[i];
    has_floats |= data::is_floating(value.type);
    if (!holds_pixels(value.type, slots[i].tensor->type)) continue;
    const std::optional<Shape> shape = slots[i].fit(value.shape);
    DEPUTY_REQUIRE(shape && std::ssize(value.bytes) == shape->elements(), "the pixels have shape {}, but {} takes {}",
                   value.shape, slots[i].label(), slots[i].pattern);
    const data::PixelRange range = DEPUTY_TRY(require_range(slots[i], options, channels_in(slots[i], *shape), used));
    value = DEPUTY_TRY(convert_row(std::move(value), slots[i], *shape, range));
  }
  DEPUTY_TRY(check_range_is_used(options, has_floats, used));
  return used;
}

// Matches the files to the inputs. Each input gets one column, which has its value for every sample.
class SampleFiles::ColumnOpener {
 public:
  ColumnOpener(std::vector<Slot> slots, const DataOptions& options)
      : slots_(std::move(slots)), options_(options), columns_(slots_.size()) {}

  Status open(SampleFiles& files) {
    std::vector<std::string> unnamed;
    for (const std::string& argument : options_.paths) {
      const size_t equals = argument.find('=');
      if (std::error_code ignored; equals == std::string::npos || fs::exists(argument, ignored)) {
        unnamed.push_back(argument);
        continue;
      }
      DEPUTY_TRY(add(argument.substr(equals + 1), DEPUTY_TRY(find_slot(slots_, argument.substr(0, equals)))));
    }
    for (const std::string& path : unnamed) DEPUTY_TRY(add(path, nullptr));
    DEPUTY_REQUIRE(!slots_.empty(), "the model has no inputs");
    for (const Slot& slot : slots_) {
      const Column& column = columns_[slot.index];
      DEPUTY_REQUIRE(column.read, "no data is given for {}", slot.label());
      DEPUTY_REQUIRE(column.count == columns_[0].count, "{} has {} for {}, but {} has {} for {}", column.path,
                     count_of(column.count, "sample"), slot.label(), columns_[0].path, columns_[0].count,
                     slots_[0].label());
    }
    DEPUTY_TRY(check_range_is_used(options_.picture, has_floats_, pixel_ranges_));
    files.columns_ = std::move(columns_);
    files.pixel_ranges_ = std::move(pixel_ranges_);
    return {};
  }

 private:
  using File = std::shared_ptr<const MappedFile>;

  Status add(const std::string& path, const Slot* slot) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) return add_folder(path, slot).within("{}", path);
    const File file = DEPUTY_TRY(MappedFile::open(path));
    if (data::is_npy(file->bytes())) return add_array(path, file, nullptr, slot).within("{}", path);
    DEPUTY_REQUIRE(data::is_zip(file->bytes()), "{}: data is a .npy file, a .npz file or a folder of pictures", path);
    return add_archive(path, file, slot).within("{}", path);
  }

  Result<const Slot*> claim(const Slot* slot) const {
    const auto open = std::ranges::find_if(slots_, [&](const Slot& other) { return !columns_[other.index].read; });
    DEPUTY_REQUIRE(slot || open != slots_.end(), "no input is left for it: the model has {}",
                   count_of(slots_.size(), "input"));
    DEPUTY_REQUIRE(!slot || !columns_[slot->index].read, "{} is already given by {}", slot->label(),
                   columns_[slot->index].path);
    return slot ? slot : &*open;
  }

  Status add_folder(const std::string& path, const Slot* slot) {
    slot = DEPUTY_TRY(claim(slot));
    const auto paths = std::make_shared<std::vector<std::string>>(DEPUTY_TRY(pictures_in(path)));
    const int channels = DEPUTY_TRY(data::picture_channels(*slot));
    const data::PixelRange range = DEPUTY_TRY(require_range(*slot, options_.picture, channels, pixel_ranges_));
    const auto shape = [paths, input = *slot](int index) -> Result<Shape> {
      const File file = DEPUTY_TRY(MappedFile::open((*paths)[index]));
      return data::picture_shape(input, file->bytes());
    };
    const auto read = [paths, input = *slot, fit = options_.picture.fit, range](int index) -> Result<data::Array> {
      const File file = DEPUTY_TRY(MappedFile::open((*paths)[index]));
      return DEPUTY_TRY(data::read_picture(input, file->bytes(), fit, range)).array;
    };
    columns_[slot->index] = {path, static_cast<int>(paths->size()), shape, read,
                             [paths](int index) { return (*paths)[index]; }};
    return {};
  }

  Status add_array(const std::string& path, const File& file, const data::NpzMember* member, const Slot* slot) {
    slot = DEPUTY_TRY(claim(slot));
    const auto rows = std::make_shared<data::Rows>(DEPUTY_TRY(data::Rows::open(file, member)));
    DEPUTY_REQUIRE(rows->count() > 0, "the array has no samples");
    const std::optional<Shape> fitted = slot->fit(rows->row_shape());
    DEPUTY_REQUIRE(fitted, "the array's first axis counts samples, so each has shape {}, but {} takes {}",
                   rows->row_shape(), slot->label(), slot->pattern);
    DEPUTY_TRY(check_conversion(rows->type(), *slot));
    has_floats_ |= data::is_floating(rows->type());
    data::PixelRange range;
    if (holds_pixels(rows->type(), slot->tensor->type))
      range = DEPUTY_TRY(require_range(*slot, options_.picture, channels_in(*slot, *fitted), pixel_ranges_));
    auto read = [rows, shape = *fitted, input = *slot, range, next = 0](int index) mutable -> Result<data::Array> {
      while (next++ < index) DEPUTY_TRY(rows->next());
      return convert_row(DEPUTY_TRY(rows->next()), input, shape, range);
    };
    columns_[slot->index] = {path, rows->count(), [shape = *fitted](int) -> Result<Shape> { return shape; }, read,
                             [path](int index) { return format("sample {} of {}", index, path); }};
    return {};
  }

  // Arrays go to inputs by name, or else in order. Failing that, it takes the only array that fits, since the other may
  // hold labels.
  Status add_archive(const std::string& path, const File& file, const Slot* slot) {
    const std::vector<data::NpzMember> members = DEPUTY_TRY(data::list_npz(file->bytes()));
    const auto add_member = [&](const data::NpzMember& member, const Slot* taker) {
      return add_array(path, file, &member, taker).within("'{}'", member.name);
    };
    bool has_named = false;
    std::vector<std::string> contents;
    for (const data::NpzMember& member : members) {
      const Slot* named = find_named(slots_, member.name);
      contents.push_back(format("'{}' {}", member.name, member.header.shape));
      if (named == nullptr || (slot != nullptr && named != slot)) continue;
      DEPUTY_TRY(add_member(member, named));
      has_named = true;
    }
    if (has_named) return {};
    if (members.size() == 1 || (slot == nullptr && members.size() == slots_.size())) {
      for (const data::NpzMember& member : members) DEPUTY_TRY(add_member(member, slot));
      return {};
    }
    slot = DEPUTY_TRY(claim(slot));
    const auto fits = [&](const data::NpzMember& member) {
      const Shape& shape = member.header.shape;
      return shape.rank() > 0 && slot->fit(Shape(shape.dims().subspan(1)));
    };
    DEPUTY_REQUIRE(std::ranges::count_if(members, fits) == 1, "the archive has {}, but the model's inputs are {}",
                   contents.empty() ? "no arrays" : join(contents), list_names(slots_));
    return add_member(*std::ranges::find_if(members, fits), slot);
  }

  std::vector<Slot> slots_;
  const DataOptions& options_;
  std::vector<Column> columns_;
  std::vector<InputPixels> pixel_ranges_;
  bool has_floats_ = false;
};

Result<SampleFiles> SampleFiles::open(const Model& model, int graph, const DataOptions& options) {
  SampleFiles files;
  files.graph_ = graph;
  DEPUTY_TRY(ColumnOpener(DEPUTY_TRY(data::make_slots(model, options.shapes, graph)), options).open(files));
  return files;
}

Result<std::vector<Shape>> SampleFiles::shapes(int index) const {
  std::vector<Shape> shapes;
  for (const Column& column : columns_)
    shapes.push_back(DEPUTY_TRY(column.shape(index).within("{}", column.label(index))));
  return shapes;
}

Result<Sample> SampleFiles::read(int index) {
  Sample sample{label(index), graph_};
  for (Column& column : columns_)
    sample.inputs.push_back(DEPUTY_TRY(column.read(index).within("{}", column.label(index))));
  return sample;
}

}  // namespace deputy::quantize
