#include "deputy/quantize/write/rewrite.h"

#include "deputy/format/versions.h"

namespace deputy::quantize {

Rewrite::Rewrite(const Job& for_job, const FloatGraph& of_source, ModelBuilder& builder, Findings& to_findings)
    : job(for_job),
      source(of_source),
      graph(builder.model.graphs[of_source.index]),
      findings(to_findings),
      builder_(builder),
      versions_(of_source.tensor_count()) {
  graph.nodes.clear();
}

Result<int> Rewrite::read(int tensor, const Encoding& encoding) {
  std::vector<int>& versions = versions_[tensor];
  if (versions.empty()) versions.push_back(tensor);
  for (const int version : versions) {
    if (Encoding::of(graph.tensors[version]) == encoding) return version;
  }
  const Tensor& original = source.tensor(tensor);
  if (source.has_value(tensor))
    return versions.emplace_back(
        DEPUTY_TRY(add_rounded(original.name, original.shape, encoding, source.reals(tensor))));
  int from = versions[0];
  const std::set<ElementType> types{graph.tensors[from].type, encoding.type};
  if (types == std::set{ElementType::uint8, ElementType::int16})
    from = DEPUTY_TRY(read(tensor, {}));  // LiteRT has no such QUANTIZE
  const std::string suffix =
      versions.size() > 1 ? format("{}_{}", encoding.type, versions.size()) : format("{}", encoding.type);
  return versions.emplace_back(convert(from, add_like(tensor, encoding, suffix)));
}

int Rewrite::write(int tensor, const Encoding& encoding) {
  graph.tensors[tensor].type = encoding.type;
  graph.tensors[tensor].quantization = encoding.quantization;
  return tensor;
}

int Rewrite::add_like(int tensor, const Encoding& encoding, std::string_view suffix) {
  Tensor& added = graph.tensors.emplace_back(source.tensor(tensor));
  added.name = format("{}_{}", added.name, suffix);
  added.data.reset();
  added.is_variable = false;
  return write(static_cast<int>(graph.tensors.size()) - 1, encoding);
}

Result<int> Rewrite::add_constant(std::string name, const Shape& shape, const Encoding& encoding, Bytes bytes) {
  const Bytes kept = DEPUTY_TRY(builder_.keep(bytes));
  graph.tensors.push_back({std::move(name), encoding.type, shape, encoding.quantization, kept});
  return static_cast<int>(graph.tensors.size()) - 1;
}

Result<int> Rewrite::add_rounded(std::string name, const Shape& shape, const Encoding& encoding, Reals values) {
  return add_constant(std::move(name), shape, encoding, round_values(values, encoding, shape));
}

int Rewrite::emit(Node node) {
  if (node.code != OpCode::custom) node.version = std::max(node.version, version_of(graph, node));
  graph.nodes.push_back(std::move(node));
  return static_cast<int>(graph.nodes.size()) - 1;
}

int Rewrite::convert(int from, int to) {
  emit({.code = graph.tensors[to].type == ElementType::float32 ? OpCode::dequantize : OpCode::quantize,
        .inputs = {from},
        .outputs = {to}});
  return to;
}

bool Rewrite::drops(int n) const {
  const Node& node = source.node(n);
  const auto custom = job.specs.custom_map.find(node.custom_name);
  const auto is_used = [&](int t) { return source.is_used(t); };
  return source.only_expands_constant(n) || (custom != job.specs.custom_map.end() && custom->second.no_side_effect &&
                                             std::ranges::none_of(node.outputs, is_used));
}

// Applications find an output by its name, so the tensor that replaces an output takes over its name.
void Rewrite::set_output(int index, int version) {
  const int tensor = source.graph.outputs[index];
  graph.outputs[index] = version;
  if (version == tensor) return;
  const bool is_input = version < source.tensor_count() && source.is_input[version];
  if (!is_input) graph.tensors[version].name = source.tensor(tensor).name;
  if (!source.is_input[tensor])
    graph.tensors[tensor].name = format("{}_{}", source.tensor(tensor).name, graph.tensors[tensor].type);
  for (size_t s = 0; s < builder_.model.signatures.size(); ++s) {
    const Signature& before = job.source.model.signatures[s];
    for (size_t port = 0; port < before.outputs.size() && before.graph == source.index; ++port) {
      if (before.outputs[port].tensor == tensor) builder_.model.signatures[s].outputs[port].tensor = version;
    }
  }
}

void set_attribute(Node& node, std::string_view table, std::string_view name, int64_t value) {
  if (node.attributes.table.empty()) node.attributes.table = table;
  std::erase_if(node.attributes.fields, [&](const Attribute& field) { return field.name == name; });
  node.attributes.fields.push_back({std::string(name), value});
}

}  // namespace deputy::quantize
