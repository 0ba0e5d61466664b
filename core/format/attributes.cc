#include "deputy/format/attributes.h"

#include <optional>
#include <utility>

#include "deputy/format/reflection.h"

namespace deputy::tflite {
namespace {

using flatbuffers::FlatBufferBuilder;
using reflection::Field;

// How an attribute holds a scalar of the file.
template <class T>
using Held = std::conditional_t<std::is_floating_point_v<T>, float, int64_t>;

const Field& union_field(OptionsUnion which) {
  const reflection::Object& op = *binary_schema().objects()->LookupByKey("deputy.schema.Operator");
  return *op.fields()->LookupByKey(which == OptionsUnion::first ? "builtin_options" : "builtin_options_2");
}

template <class T>
T default_of(const Field& field) {
  return std::is_floating_point_v<T> ? static_cast<T>(field.default_real()) : static_cast<T>(field.default_integer());
}

std::optional<AttributeValue> read_field(const flatbuffers::Table& table, const Field& field, Copier& copier) {
  const reflection::BaseType type = field.type()->base_type();
  std::optional<AttributeValue> value;
  if (type == reflection::String) {
    if (const auto* text = table.GetPointer<const flatbuffers::String*>(field.offset())) value = copier.text(text);
  } else if (type == reflection::Vector) {
    visit_scalar(field.type()->element(), [&]<class T>(T) {
      const auto* items = table.GetPointer<const flatbuffers::Vector<T>*>(field.offset());
      if (items) value = copier.list<T, Held<T>>(items);
    });
  } else {
    visit_scalar(type, [&]<class T>(T) {
      const T stored = table.GetField<T>(field.offset(), default_of<T>(field));
      value = Held<T>{type == reflection::Bool ? static_cast<T>(stored != 0) : stored};
    });
  }
  return value;
}

template <class T>
Result<T> narrow(Held<T> value) {
  if constexpr (std::is_integral_v<T>) DEPUTY_REQUIRE(std::in_range<T>(value), "{} is out of range", value);
  return static_cast<T>(value);
}

template <class T>
Result<const T*> held_as(const AttributeValue& value) {
  DEPUTY_REQUIRE(std::holds_alternative<T>(value), "its value has the wrong type");
  return &std::get<T>(value);
}

template <class T>
Result<flatbuffers::Offset<void>> write_list_attribute(const AttributeValue& value, FlatBufferBuilder& builder) {
  std::vector<T> items;
  for (const auto item : *DEPUTY_TRY(held_as<std::vector<Held<T>>>(value)))
    items.push_back(DEPUTY_TRY(narrow<T>(item)));
  return builder.CreateVector(items).Union();
}

// Writes a string or a list, which must precede its table. Gives a null offset for a scalar.
Result<flatbuffers::Offset<void>> write_child(const Field& field, const AttributeValue& value,
                                              FlatBufferBuilder& builder) {
  if (field.type()->base_type() == reflection::String) {
    return builder.CreateString(*DEPUTY_TRY(held_as<std::string>(value))).Union();
  }
  Result<flatbuffers::Offset<void>> child = flatbuffers::Offset<void>();
  visit_scalar(field.type()->element(), [&]<class T>(T) { child = write_list_attribute<T>(value, builder); });
  return child;
}

template <class T>
Status write_scalar(const Field& field, const AttributeValue& value, FlatBufferBuilder& builder) {
  const Held<T> held = *DEPUTY_TRY(held_as<Held<T>>(value));
  builder.AddElement<T>(field.offset(), DEPUTY_TRY(narrow<T>(held)), default_of<T>(field));
  return {};
}

Result<flatbuffers::Offset<void>> write_table(const reflection::Object& type, const Attributes& attributes,
                                              FlatBufferBuilder& builder) {
  struct Entry {
    const Field* field;
    const Attribute* attribute;
    flatbuffers::Offset<void> child;
  };
  std::vector<Entry> entries;
  for (const Attribute& attribute : attributes.fields) {
    const Field* field = type.fields()->LookupByKey(attribute.name.c_str());
    DEPUTY_REQUIRE(field && !field->deprecated(), "{} has no field '{}'", attributes.table, attribute.name);
    DEPUTY_REQUIRE(attributes.find(attribute.name) == &attribute.value, "'{}' is given twice", attribute.name);
    const auto child = DEPUTY_TRY(write_child(*field, attribute.value, builder).within("'{}'", attribute.name));
    entries.push_back({field, &attribute, child});
  }

  Status status;
  const auto start = builder.StartTable();
  for (const Entry& entry : entries) {
    builder.AddOffset(entry.field->offset(), entry.child);
    visit_scalar(entry.field->type()->base_type(), [&]<class T>(T) {
      Status written = write_scalar<T>(*entry.field, entry.attribute->value, builder);
      if (!written.ok()) status = written.error().within(format("'{}'", entry.attribute->name));
    });
  }
  const flatbuffers::Offset<void> table = builder.EndTable(start);
  DEPUTY_TRY(status);
  return table;
}

}  // namespace

Result<Attributes> read_attributes(OptionsUnion which, uint8_t tag, const void* table, Copier& copier) {
  if (tag == 0) return Attributes{};
  const reflection::Object* type = table_type(union_field(which), tag);
  DEPUTY_REQUIRE(type, "its options are of kind {}, which is unknown to Deputy " DEPUTY_VERSION, tag);
  if (table == nullptr) return Attributes{};

  std::vector<const Field*> fields(type->fields()->size());
  for (const Field* field : *type->fields()) fields[field->id()] = field;  // they come sorted by name

  Attributes attributes{.table = std::string(short_name(*type))};
  attributes.fields.reserve(fields.size());
  copier.spend(fields.size() * sizeof(Attribute));
  for (const Field* field : fields) {
    if (field->deprecated()) continue;
    if (auto value = read_field(*static_cast<const flatbuffers::Table*>(table), *field, copier)) {
      attributes.fields.push_back({field->name()->str(), std::move(*value)});
    }
  }
  return attributes;
}

Result<WrittenOptions> write_attributes(const Attributes& attributes, FlatBufferBuilder& builder) {
  if (attributes == Attributes{}) return WrittenOptions{};
  for (const OptionsUnion which : {OptionsUnion::first, OptionsUnion::second}) {
    const Field& options = union_field(which);
    for (uint8_t tag = 1; const reflection::Object* type = table_type(options, tag); ++tag) {
      if (short_name(*type) != attributes.table) continue;
      return WrittenOptions{which, tag, DEPUTY_TRY(write_table(*type, attributes, builder))};
    }
  }
  return Error("the format has no options table '{}'", attributes.table);
}

}  // namespace deputy::tflite
