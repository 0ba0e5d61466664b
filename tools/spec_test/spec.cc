#include "deputy/drivers/spec.h"

#include <filesystem>

#include "deputy/data/text.h"
#include "deputy/data/text_proto.h"
#include "deputy/platform/mapped_file.h"
#include "deputy/platform/text_file.h"

namespace deputy::drivers {
namespace {

namespace fs = std::filesystem;
using Reader = data::TextProtoReader;

// Specs are stored, so every release reads every earlier version. One without the field is TFLite's.
constexpr std::string_view kVersionField = "deputy_spec_version";
constexpr std::string_view kVersion = "1";

Status read_entry(Reader& reader, std::string_view name, std::vector<Entry>& entries) {
  const int line = reader.line();
  std::optional<std::string> key;
  std::optional<std::string> value;
  DEPUTY_TRY(reader.message(name, [&](std::string_view field) -> Status {
    if (field != "key" && field != "value") return reader.unknown(field, "key and value");
    return reader.set_once(field, field == "key" ? key : value);
  }));
  DEPUTY_REQUIRE(key && value, "line {}: '{}' has no {}", line, name, key ? "value" : "key");
  entries.push_back({std::move(*key), std::move(*value), line});
  return {};
}

Status read_reset(Reader& reader, std::vector<Step>& steps) {
  Step& step = steps.emplace_back(Step{.kind = Step::Kind::reset, .line = reader.line()});
  const std::string names = DEPUTY_TRY(reader.value("init_state"));
  for (const std::string_view name : data::split(names, ",")) {
    if (!name.empty()) step.inputs.push_back({std::string(name), "", step.line});
  }
  return {};
}

Status read_reshape(Reader& reader, std::vector<Step>& steps) {
  Step& step = steps.emplace_back(Step{.kind = Step::Kind::reshape, .line = reader.line()});
  return reader.message("reshape", [&](std::string_view field) -> Status {
    return field == "input" ? read_entry(reader, field, step.inputs) : reader.unknown(field, "only inputs");
  });
}

Status read_invoke(Reader& reader, std::vector<Step>& steps) {
  Step& step = steps.emplace_back(Step{.kind = Step::Kind::invoke, .line = reader.line()});
  std::optional<std::string> id;
  DEPUTY_TRY(reader.message("invoke", [&](std::string_view field) -> Status {
    if (field == "id") return reader.set_once(field, id);
    if (field == "input") return read_entry(reader, field, step.inputs);
    if (field == "output") return read_entry(reader, field, step.expected.values);
    if (field == "output_shape") return read_entry(reader, field, step.expected.shapes);
    if (field == "output_type") return read_entry(reader, field, step.expected.types);
    return reader.unknown(field, "id, input, output, output_shape and output_type");
  }));
  step.id = id.value_or("");
  return {};
}

Status read_version(Reader& reader) {
  const std::string version = DEPUTY_TRY(reader.value(kVersionField));
  DEPUTY_REQUIRE(version == kVersion, "line {}: the spec has version {}, and this release reads only up to {}",
                 reader.line(), version, kVersion);
  return {};
}

Result<std::string> in_quotes(std::string_view text) {
  DEPUTY_REQUIRE(text.find('"') == std::string_view::npos, "a spec cannot hold the quote in '{}'", text);
  return format("\"{}\"", text);
}

Status write_entries(std::string& text, std::string_view field, const std::vector<Entry>& entries) {
  for (const Entry& entry : entries) {
    text += format("  {} {{ key: {}", field, DEPUTY_TRY(in_quotes(entry.name)));
    text += format(" value: {} }}\n", DEPUTY_TRY(in_quotes(entry.text)));
  }
  return {};
}

Status write_step(std::string& text, const Step& step) {
  if (step.kind == Step::Kind::reset) {
    for (const Entry& entry : step.inputs) text += format("init_state: {}\n", DEPUTY_TRY(in_quotes(entry.name)));
    return {};
  }
  text += step.kind == Step::Kind::reshape ? "reshape {\n" : "invoke {\n";
  if (!step.id.empty()) text += format("  id: {}\n", DEPUTY_TRY(in_quotes(step.id)));
  DEPUTY_TRY(write_entries(text, "input", step.inputs));
  DEPUTY_TRY(write_entries(text, "output", step.expected.values));
  DEPUTY_TRY(write_entries(text, "output_shape", step.expected.shapes));
  DEPUTY_TRY(write_entries(text, "output_type", step.expected.types));
  text += "}\n";
  return {};
}

}  // namespace

Result<Spec> parse_spec(std::string_view text) {
  Reader reader(text, Reader::Dialect::spec);
  std::optional<std::string> model;
  std::optional<std::string> signature;
  std::vector<Step> steps;
  DEPUTY_TRY(reader.read_all([&](std::string_view field) -> Status {
    if (field == kVersionField) return read_version(reader);
    if (field == "load_model") return reader.set_once(field, model);
    if (field == "signature") return reader.set_once(field, signature);
    if (field == "init_state") return read_reset(reader, steps);
    if (field == "reshape") return read_reshape(reader, steps);
    if (field == "invoke") return read_invoke(reader, steps);
    return reader.unknown(field, format("{}, load_model, signature, init_state, reshape and invoke", kVersionField));
  }));
  return Spec{model.value_or(""), signature.value_or(""), std::move(steps)};
}

Result<std::string> to_text(const Spec& spec) {
  std::string text = format("{}: {}\n", kVersionField, kVersion);
  if (!spec.model.empty()) text += format("load_model: {}\n", DEPUTY_TRY(in_quotes(spec.model)));
  if (!spec.signature.empty()) text += format("signature: {}\n", DEPUTY_TRY(in_quotes(spec.signature)));
  for (const Step& step : spec.steps) DEPUTY_TRY(write_step(text, step));
  return text;
}

Result<Spec> load_spec(const std::string& path) {
  const auto file = DEPUTY_TRY(MappedFile::open(path));
  const std::string text = DEPUTY_TRY(decode_text(file->bytes()).within("{} is not a spec", path));
  Spec spec = DEPUTY_TRY(parse_spec(text).within("{}", path));
  if (!spec.model.empty()) spec.model = fs::path(path).parent_path() / spec.model;
  return spec;
}

Status save_spec(const std::string& path, Spec spec, OutputFiles& files) {
  if (!spec.model.empty() && fs::path(spec.model).is_relative()) {
    // Links among the folders are resolved, as ".." follows them. The model keeps its own name.
    const fs::path model = fs::absolute(spec.model);
    const fs::path folder = fs::proximate(model.parent_path(), fs::absolute(path).parent_path());
    spec.model = (folder / model.filename()).lexically_normal();
  }
  return files.add(path, DEPUTY_TRY(to_text(spec)));
}

}  // namespace deputy::drivers
