#include "from_json.h"

#include <flatbuffers/idl.h>

namespace deputy::test {
namespace {

flatbuffers::Parser& schema_parser() {
  static flatbuffers::Parser parser;
  if (!parser.root_struct_def_) {
    std::array<const char*, 2> folders = {DEPUTY_SCHEMA_FOLDER, nullptr};
    std::string text;
    flatbuffers::LoadFile(DEPUTY_SCHEMA_FOLDER "/model.fbs", false, &text);
    if (!parser.Parse(text.c_str(), folders.data())) throw std::runtime_error(parser.error_);
  }
  return parser;
}

File parse(flatbuffers::Parser& parser, const std::string& json) {
  if (!parser.ParseJson(json.c_str())) throw std::runtime_error(parser.error_);
  const Bytes bytes = std::as_bytes(std::span(parser.builder_.GetBufferPointer(), parser.builder_.GetSize()));
  return {bytes.begin(), bytes.end()};
}

std::string later_schema() {
  std::string whole;
  for (const char* name : {"tensor", "options", "stablehlo_options", "model"}) {
    std::string text;
    flatbuffers::LoadFile(format(DEPUTY_SCHEMA_FOLDER "/{}.fbs", name).c_str(), false, &text);
    whole += text;
  }
  for (size_t at = 0; (at = whole.find("\ninclude ", at)) != std::string::npos;) whole.insert(++at, "//");
  for (size_t at = 0; (at = whole.find("\ntable ", at)) != std::string::npos;) {
    at = whole.find('}', at);
    whole.insert(at, "later: int;");
  }
  return whole;
}

}  // namespace

File file_from_json(const std::string& json) { return parse(schema_parser(), json); }

File later_file_from_json(const std::string& json) {
  flatbuffers::Parser parser;
  if (!parser.Parse(later_schema().c_str())) throw std::runtime_error(parser.error_);
  return parse(parser, json);
}

std::vector<std::string> all_tables() {
  std::vector<std::string> names;
  for (const auto* table : schema_parser().structs_.vec) names.push_back(table->name);
  return names;
}

File file_of(const Parts& parts) {
  return file_from_json(format(R"({{
    version: 3, operator_codes: [{{{}}}], buffers: [{}],
    subgraphs: [{{
      tensors: [{{name: "t", {}}}, {{shape: [2]}}], inputs: [0], outputs: [1],
      operators: [{{inputs: [0], outputs: [1], {}}}]
    }}], {}
  }})",
                               parts.code, parts.buffers, parts.tensor, parts.node, parts.more));
}

Result<std::shared_ptr<const Model>> read_copy(Bytes file) {
  const auto copy = std::make_shared<AlignedBuffer>(DEPUTY_TRY(AlignedBuffer::copy_of(file)));
  const auto model = std::make_shared<Model>(*DEPUTY_TRY(read_model(copy->bytes())));
  model->buffers.push_back(copy);
  return model;
}

std::vector<std::string> options_tables(const std::string& union_name) {
  std::vector<std::string> names;
  for (const auto* member : schema_parser().enums_.Lookup("deputy.schema." + union_name)->Vals()) {
    if (member->IsNonZero()) names.push_back(member->name);
  }
  return names;
}

std::pair<std::string, Attributes> filled_options(const std::string& table) {
  std::vector<std::string> json;
  Attributes attributes{table};
  for (const auto* field : schema_parser().structs_.Lookup("deputy.schema." + table)->fields.vec) {
    if (field->deprecated) continue;
    const auto add = [&](const std::string& text, AttributeValue value) {
      json.push_back(field->name + ": " + text);
      attributes.fields.push_back({field->name, std::move(value)});
    };
    const flatbuffers::Type& type = field->value.type;
    if (IsString(type)) {
      add("\"text\"", "text");
    } else if (IsVector(type)) {
      add("[1, 0]", IsFloat(type.element) ? AttributeValue(std::vector{1.f, 0.f}) : std::vector<int64_t>{1, 0});
    } else if (IsFloat(type.base_type)) {
      add("-2.5", -2.5f);
    } else {
      const bool has_few_values = IsBool(type.base_type) || type.enum_def != nullptr;
      const int64_t value = has_few_values ? field->value.constant == "0" : 100 + std::ssize(json);
      add(std::to_string(value), value);
    }
  }
  return {"{" + join(json) + "}", attributes};
}

}  // namespace deputy::test
