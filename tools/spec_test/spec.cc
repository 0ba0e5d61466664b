#include "deputy/drivers/spec.h"

#include <algorithm>
#include <filesystem>

#include "deputy/data/bytes.h"
#include "deputy/data/text.h"
#include "deputy/platform/mapped_file.h"

namespace deputy::drivers {
namespace {

namespace fs = std::filesystem;

// Specs are stored, so every release reads every earlier version. One without the field is TFLite's.
constexpr std::string_view kVersionField = "deputy_spec_version";
constexpr std::string_view kVersion = "1";

// Reads `name: value` and `name { ... }`. Quotes have no escapes, as in TFLite.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  int line() const { return line_; }

  // Calls read(name) for each field up to the end of the text or, given the line that opened one, of a block.
  template <class Read>
  Status fields(Read read, int opened = 0) {
    while (true) {
      skip(" \t\r\n,;");
      if (rest_.empty() && opened != 0) return Error("line {}: this block is never closed", opened);
      if (rest_.empty() || (opened != 0 && take('}'))) return {};
      const std::string_view name = word();
      DEPUTY_REQUIRE(!name.empty(), "line {}: '{}' stands where a field's name should", line_, rest_[0]);
      DEPUTY_TRY(read(name));
    }
  }

  template <class Read>
  Status block(std::string_view name, Read read) {
    const int opened = line_;
    take(':');
    DEPUTY_REQUIRE(take('{'), "line {}: '{}' must be followed by a block in braces", opened, name);
    return fields(read, opened);
  }

  Result<std::string> value(std::string_view name) {
    const int start = line_;
    DEPUTY_REQUIRE(take(':'), "line {}: '{}' must be followed by a colon and a value", start, name);
    if (!take('"')) {
      const std::string_view bare = word();
      DEPUTY_REQUIRE(!bare.empty(), "line {}: '{}' has no value", start, name);
      return std::string(bare.substr(0, bare.find_last_not_of(",;") + 1));
    }
    const size_t end = rest_.find('"');
    // What a lost quote leaves: the text runs on to the one that opens another field's value.
    const std::string_view quoted = data::trim(rest_.substr(0, end));
    DEPUTY_REQUIRE(end != std::string_view::npos && !quoted.ends_with("key:") && !quoted.ends_with("value:"),
                   "line {}: a quote is never closed", start);
    advance(end + 1);
    return std::string(quoted);
  }

  // For a field that may not repeat.
  Status set(std::string_view name, std::optional<std::string>& target) {
    DEPUTY_REQUIRE(!target, "line {}: '{}' is given twice", line_, name);
    target = DEPUTY_TRY(value(name));
    return {};
  }

  Error unknown(std::string_view name, std::string_view known) const {
    constexpr size_t kMostShown = 40;
    return Error("line {}: '{}' is not a field here; there are {}", line_, name.substr(0, kMostShown), known);
  }

 private:
  std::string_view advance(size_t size) {
    const std::string_view passed = rest_.substr(0, size);
    line_ += static_cast<int>(std::ranges::count(passed, '\n'));
    rest_.remove_prefix(passed.size());
    return passed;
  }

  // Comments too.
  void skip(std::string_view characters) {
    advance(rest_.find_first_not_of(characters));
    while (rest_.starts_with('#')) {
      advance(rest_.find_first_of("\r\n"));
      advance(rest_.find_first_not_of(characters));
    }
  }

  bool take(char character) {
    skip(" \t\r\n");
    return rest_.starts_with(character) && !advance(1).empty();
  }

  std::string_view word() { return advance(rest_.find_first_of(" \t\r\n{}:\"")); }

  std::string_view rest_;
  int line_ = 1;
};

Status read_entry(Reader& reader, std::string_view name, std::vector<Entry>& entries) {
  const int line = reader.line();
  std::optional<std::string> key;
  std::optional<std::string> value;
  DEPUTY_TRY(reader.block(name, [&](std::string_view field) -> Status {
    if (field != "key" && field != "value") return reader.unknown(field, "key and value");
    return reader.set(field, field == "key" ? key : value);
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
  return reader.block("reshape", [&](std::string_view field) -> Status {
    return field == "input" ? read_entry(reader, field, step.inputs) : reader.unknown(field, "only inputs");
  });
}

Status read_invoke(Reader& reader, std::vector<Step>& steps) {
  Step& step = steps.emplace_back(Step{.kind = Step::Kind::invoke, .line = reader.line()});
  std::optional<std::string> id;
  DEPUTY_TRY(reader.block("invoke", [&](std::string_view field) -> Status {
    if (field == "id") return reader.set(field, id);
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
  Reader reader(text);
  std::optional<std::string> model;
  std::optional<std::string> signature;
  std::vector<Step> steps;
  DEPUTY_TRY(reader.fields([&](std::string_view field) -> Status {
    if (field == kVersionField) return read_version(reader);
    if (field == "load_model") return reader.set(field, model);
    if (field == "signature") return reader.set(field, signature);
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
  const std::string text = DEPUTY_TRY(data::decode_text(file->bytes()).within("{} is not a spec", path));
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
