#include "deputy/tflite/params.h"

#include <bit>
#include <cstring>

#include "deputy/platform/process_memory.h"
#include "deputy/tflite/layouts.h"
#include "tensorflow/lite/c/builtin_op_data.h"

namespace deputy::tflite {
namespace {

static_assert(std::endian::native == std::endian::little);

using Integers = std::vector<int64_t>;

Place element(const Field& field, size_t index) {
  return {field.place.offset + index * field.place.size, field.place.size};
}

template <class T>
void store(std::byte* params, Place place, T value) {
  std::memcpy(params + place.offset, static_cast<const void*>(&value), std::min(place.size, sizeof value));
}

template <class T>
T load(const std::byte* params, Place place) {
  T value;
  std::memcpy(static_cast<void*>(&value), params + place.offset, sizeof value);
  return value;
}

int64_t load_integer(const std::byte* params, Place place) {
  return place.size == 1   ? load<uint8_t>(params, place)
         : place.size == 4 ? load<int32_t>(params, place)
                           : load<int64_t>(params, place);
}

int64_t to_c(Storage storage, int64_t value) {
  if (storage == Storage::element_type) {
    const ElementType type{static_cast<int32_t>(value)};
    return is_known(type) ? tflite::to_c(type) : kTfLiteNoType;
  }
  return storage == Storage::one_higher && value < INT32_MAX ? value + 1 : value;
}

// `spare` is memory for a list of bytes. Fails if a list does not fit.
bool store_field(std::byte* params, std::byte* spare, const Field& field, const AttributeValue* value) {
  for (size_t i = 0; i < field.capacity; ++i) store<int64_t>(params, element(field, i), field.filler);
  if (const auto* integer = std::get_if<int64_t>(value); integer != nullptr && field.storage < Storage::real) {
    store(params, field.place, to_c(field.storage, *integer));
  } else if (const auto* real = std::get_if<float>(value); real != nullptr && field.storage == Storage::real) {
    store(params, field.place, *real);
  } else if (const auto* text = std::get_if<std::string>(value); text != nullptr && field.storage == Storage::text) {
    store(params, field.place, text->c_str());
  } else if (const auto* reals = std::get_if<std::vector<float>>(value);
             reals != nullptr && field.storage == Storage::reals) {
    store(params, field.place, reals->data());
    store(params, field.length, reals->size());
  } else if (const auto* list = std::get_if<Integers>(value)) {
    if (field.storage == Storage::bytes) {
      std::ranges::transform(*list, spare, [](int64_t item) { return static_cast<std::byte>(item); });
      store(params, field.place, spare);
    } else {
      if (list->size() > field.capacity) return false;
      for (size_t i = 0; i < list->size(); ++i) store(params, element(field, i), (*list)[i]);
    }
    store(params, field.length, list->size());
  }
  return true;
}

std::optional<AttributeValue> load_field(const std::byte* params, const Field& field) {
  const size_t length = field.length.size > 0 ? load_integer(params, field.length) : field.capacity;
  switch (field.storage) {
    case Storage::integer: {
      if (field.capacity == 0) return load_integer(params, field.place);
      Integers list(std::min(length, field.capacity));
      for (size_t i = 0; i < list.size(); ++i) list[i] = load_integer(params, element(field, i));
      return list;
    }
    case Storage::one_higher: return load_integer(params, field.place) - 1;
    case Storage::element_type: {
      const std::optional<ElementType> type = from_c(load<TfLiteType>(params, field.place));
      return type ? std::optional<AttributeValue>(static_cast<int64_t>(*type)) : std::nullopt;
    }
    case Storage::real: return load<float>(params, field.place);
    case Storage::text: {
      const auto* text = load<const char*>(params, field.place);
      return text != nullptr ? std::optional<AttributeValue>(std::string(text)) : std::nullopt;
    }
    case Storage::reals: {
      const auto* reals = load<const float*>(params, field.place);
      return std::vector(reals, reals + length);
    }
    case Storage::bytes: {
      const auto* bytes = load<const uint8_t*>(params, field.place);
      return Integers(bytes, bytes + length);
    }
  }
  return std::nullopt;
}

// A list in a model's file follows its length. `list` may be any junk, so the kernel does the reading.
bool may_be_list_in_file(std::byte* list, int64_t length) {
  if (list == nullptr || length <= 0) return false;
  uint32_t stored = 0;
  const ProbeResult probed = probe_memory(list - sizeof stored, std::as_writable_bytes(std::span(&stored, 1)));
  return probed == ProbeResult::copied ? stored == length : probed == ProbeResult::unknown;
}

bool may_be_set(const std::byte* params, const Field& field) {
  // The type of a bias can be seen in its tensor.
  if (field.storage != Storage::integer && field.storage != Storage::bytes) return false;
  const size_t end = std::max(field.place.offset + field.place.size, field.length.offset + field.length.size);
  if (end > heap_block_size(params)) return false;
  if (field.storage == Storage::integer) return load_integer(params, field.place) != 0;
  return may_be_list_in_file(load<std::byte*>(params, field.place), load_integer(params, field.length));
}

}  // namespace

Owned<void> params_of(const Node& node) {
  const Layout* layout = find_layout(node.code);
  if (layout == nullptr) return nullptr;
  const auto value_of = [&](const Field& field) {
    return node.attributes.table == layout->table ? node.attributes.find(field.name) : nullptr;
  };
  size_t size = layout->size + kZeroedTail;
  for (const Field& field : layout->fields) {
    const auto* list = std::get_if<Integers>(value_of(field));
    if (list != nullptr && field.storage == Storage::bytes) size += list->size();
  }
  Owned<void> params(allocate_zeroed(size));
  auto* start = static_cast<std::byte*>(params.get());
  for (const Field& field : layout->fields) {
    if (!store_field(start, start + layout->size + kZeroedTail, field, value_of(field))) return nullptr;
  }
  return params;
}

void settle_params(const Node& node, int rank, void* params) {
  if (node.code != OpCode::pack || node.attributes.table != "PackOptions" || params == nullptr) return;
  const auto* axis = std::get_if<int64_t>(node.attributes.find("axis"));
  if (axis == nullptr || *axis >= 0) return;
  static_cast<TfLitePackParams*>(params)->axis = static_cast<int>(*axis + rank + 1);
}

Attributes attributes_of(OpCode code, int version, const void* params) {
  const Layout* layout = find_layout(code);
  if (layout == nullptr || params == nullptr) return {};
  Attributes attributes{layout->table};
  for (const Field& field : layout->fields) {
    if (field.first_version > std::max(version, 1)) continue;
    if (auto value = load_field(static_cast<const std::byte*>(params), field))
      attributes.fields.push_back({field.name, std::move(*value)});
  }
  return attributes;
}

bool may_exceed_version(OpCode code, int version, const void* params) {
  const Layout* layout = find_layout(code);
  return layout != nullptr && params != nullptr && std::ranges::any_of(layout->fields, [&](const Field& field) {
           return field.first_version > std::max(version, 1) &&
                  may_be_set(static_cast<const std::byte*>(params), field);
         });
}

}  // namespace deputy::tflite
