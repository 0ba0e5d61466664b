#include "deputy/format/unknown_fields.h"

#include <optional>
#include <set>

#include "deputy/format/reflection.h"

namespace deputy::tflite {
namespace {

using flatbuffers::Table;

struct UnknownField {
  std::string_view table;
  size_t number;     // counted from 0, as a schema's `id` is
  std::string path;  // to the table, like ".tensors[3].quantization"
};

// A field that has its default value is absent from the file, and has the position 0.
std::optional<size_t> first_field_after(const Table& table, size_t known) {
  const size_t vtable_slots = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable()) / 2;
  for (size_t number = known; number + 2 < vtable_slots; ++number) {  // the first two slots hold sizes
    if (table.CheckField(flatbuffers::FieldIndexToOffset(number))) return number;
  }
  return {};
}

// Follows only what the verifier has followed, and so is bounded by its count of tables.
class UnknownFieldSearch {
 public:
  std::optional<UnknownField> in_table(const Table& table, const reflection::Object& type) {
    const size_t known = type.fields()->size();
    if (may_have_more(table, known)) {
      if (const auto number = first_field_after(table, known)) return UnknownField{short_name(type), *number};
    }
    for (const reflection::Field* field : *type.fields()) {
      if (field->deprecated() || !table.CheckField(field->offset())) continue;
      if (auto found = in_field(table, *field)) {
        found->path.insert(0, "." + field->name()->str());
        return found;
      }
    }
    return {};
  }

 private:
  // Any number of tables may share one long vtable, which is then read only once.
  bool may_have_more(const Table& table, size_t known) {
    const auto size = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable());
    return size > flatbuffers::FieldIndexToOffset(known) && searched_.emplace(table.GetVTable(), known).second;
  }

  std::optional<UnknownField> in_field(const Table& table, const reflection::Field& field) {
    const reflection::BaseType kind = field.type()->base_type();
    if (kind == reflection::Obj || kind == reflection::Union) {
      const int tag = kind == reflection::Union ? table.GetField<uint8_t>(tag_slot(field), 0) : 0;
      const reflection::Object* type = table_type(field, tag);
      if (type == nullptr) return {};  // the reader refuses an unknown member of a union, and can name its owner
      return in_table(*table.GetPointer<const Table*>(field.offset()), *type);
    }
    if (kind != reflection::Vector || field.type()->element() != reflection::Obj) return {};
    const auto& items = *table.GetPointer<const flatbuffers::Vector<flatbuffers::Offset<Table>>*>(field.offset());
    const reflection::Object& type = *table_type(field);
    for (flatbuffers::uoffset_t i = 0; i < items.size(); ++i) {
      if (auto found = in_table(*items[i], type)) {
        found->path.insert(0, format("[{}]", i));
        return found;
      }
    }
    return {};
  }

  std::set<std::pair<const uint8_t*, size_t>> searched_;
};

}  // namespace

Status refuse_unknown_fields(Bytes file) {
  const std::optional<UnknownField> found =
      UnknownFieldSearch().in_table(*flatbuffers::GetRoot<Table>(file.data()), *binary_schema().root_table());
  if (!found) return {};
  return Error("model{} sets field {} of {}, which is unknown to Deputy " DEPUTY_VERSION
               " and may change the results: the model needs a later release, or is damaged",
               found->path, found->number, found->table);
}

}  // namespace deputy::tflite
