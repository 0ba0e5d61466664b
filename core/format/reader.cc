#include "deputy/format/reader.h"

#include <algorithm>
#include <map>

#include "deputy/format/attributes.h"
#include "deputy/format/diagnosis.h"
#include "deputy/format/tensor_reader.h"
#include "deputy/format/unknown_fields.h"
#include "deputy/graph/check.h"
#include "deputy/platform/mapped_file.h"

namespace deputy {
namespace {

using tflite::each;

bool is_aligned(Bytes bytes, size_t alignment) { return reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0; }

size_t alignment_of(ElementType type) {
  return type == ElementType::string ? alignof(int32_t) : std::clamp(bit_width(type) / 8, 1, 8);
}

Result<const schema::Model*> verify(Bytes file) {
  const auto* start = reinterpret_cast<const uint8_t*>(file.data());
  if (file.size() < 8 || !schema::ModelBufferHasIdentifier(start)) return tflite::diagnose_foreign_file(file);

  // A larger file keeps its constants after the FlatBuffer.
  const size_t size = std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier::Options limits;
  limits.max_tables += size / 8;  // as many as fit, unless they are shared
  flatbuffers::Verifier verifier(start, size, limits);
  if (!schema::VerifyModelBuffer(verifier)) return tflite::diagnose_damaged_file(file);

  const schema::Model* model = schema::GetModel(start);
  DEPUTY_REQUIRE(model->version() == 3, "the model has schema version {}, and only 3 is supported", model->version());
  DEPUTY_TRY(tflite::refuse_unknown_fields(file));
  return model;
}

// Whether a variable's buffer says no more than the rule by which variables start: at the real value zero.
bool holds_only_zeros(const Tensor& variable, Bytes data) {
  const auto is_filled_with = [&](int32_t value) {
    return std::ranges::all_of(data, [&](std::byte byte) { return byte == static_cast<std::byte>(value); });
  };
  const bool has_zero_point = bit_width(variable.type) == 8 && !variable.quantization.zero_points.empty();
  return is_filled_with(0) || (has_zero_point && is_filled_with(variable.quantization.zero_points[0]));
}

class Reader {
 public:
  Reader(Bytes file, const schema::Model& source, Model& model)
      : file_(file), source_(source), model_(model), copier_(file.size()) {}

  Status read() {
    model_.description = copier_.text(source_.description());
    for (const schema::SubGraph* graph : each(source_.subgraphs())) {
      const size_t index = model_.graphs.size();
      Status status = read_graph(*graph, model_.graphs.emplace_back());
      if (!status.ok()) return index == 0 ? status.error() : status.error().within(format("subgraph {}", index));
    }
    for (const schema::SignatureDef* signature : each(source_.signature_defs())) {
      if (!copier_.spend(sizeof(Signature))) break;
      model_.signatures.push_back({copier_.text(signature->signature_key()),
                                   static_cast<int>(signature->subgraph_index()), read_ports(signature->inputs()),
                                   read_ports(signature->outputs())});
    }
    for (const schema::Metadata* entry : each(source_.metadata())) {
      DEPUTY_TRY(add_metadata(copier_.text(entry->name()), entry->buffer()));
    }
    for (const int32_t buffer : copier_.list(source_.metadata_buffer())) DEPUTY_TRY(add_metadata("", buffer));
    // Only rewrite_model() copies these, but it counts on this bound.
    for (const schema::ExternalBufferGroup* group : each(source_.external_buffer_groups())) copier_.text(group->name());
    for (const schema::ExternalBuffer* external : each(source_.external_buffers())) copier_.text(external->packing());
    return copier_.status();
  }

 private:
  Status read_graph(const schema::SubGraph& source, Graph& graph) {
    copier_.spend(sizeof(Graph));
    graph.name = copier_.text(source.name());
    graph.inputs = copier_.list(source.inputs());
    graph.outputs = copier_.list(source.outputs());
    graph.debug_metadata = source.debug_metadata_index();

    const auto& tensors = each(source.tensors());
    const auto& operators = each(source.operators());
    copier_.spend(tensors.size() * sizeof(Tensor) + operators.size() * sizeof(Node));
    DEPUTY_TRY(copier_.status());
    graph.tensors.resize(tensors.size());
    graph.nodes.resize(operators.size());

    for (int t = 0; t < std::ssize(graph.tensors); ++t) {
      Status status = tflite::read_tensor(*tensors[t], copier_, graph.tensors[t]);
      if (status.ok()) status = read_data(*tensors[t], graph.tensors[t]);
      if (!status.ok()) return status.error().within(graph.tensor_label(t));
    }
    for (int n = 0; n < std::ssize(graph.nodes); ++n) {
      DEPUTY_TRY(read_code(*operators[n], graph.nodes[n]).within("node {}", n));
      Status status = read_node(*operators[n], graph.nodes[n]);
      if (!status.ok()) return status.error().within(graph.node_label(n));
    }
    return {};
  }

  Status read_data(const schema::Tensor& source, Tensor& tensor) {
    DEPUTY_REQUIRE(source.external_buffer() == 0,
                   "its data is in an external buffer, outside this file, and Deputy does not read those");
    if (source.buffer() == 0) return {};
    const Bytes data = DEPUTY_TRY(buffer(source.buffer()));
    if (data.empty()) return {};
    if (tensor.is_variable) {
      copier_.spend(data.size());  // bounds the time that many variables on one buffer take
      DEPUTY_REQUIRE(holds_only_zeros(tensor, data),
                     "is a variable with an initial value, but variables start at zero");
    } else {
      tensor.data =
          is_aligned(data, alignment_of(tensor.type)) ? data : DEPUTY_TRY(aligned_copy(source.buffer(), data));
    }
    return {};
  }

  Result<Bytes> aligned_copy(uint32_t index, Bytes data) {
    Bytes& copy = aligned_copies_[index];
    if (copy.empty()) {
      copier_.spend(data.size());
      DEPUTY_TRY(copier_.status());
      copy = DEPUTY_TRY(model_.keep(data));
    }
    return copy;
  }

  Result<Bytes> buffer(uint32_t index) const {
    const auto& buffers = each(source_.buffers());
    DEPUTY_REQUIRE(index < buffers.size(), "buffer {} does not exist: the model has {}", index,
                   count_of(buffers.size(), "buffer"));
    return payload(buffers[index]->data(), buffers[index]->offset(), buffers[index]->size());
  }

  // Bytes that lie either in the FlatBuffer or after it. Converters use the offset 1 for "none".
  Result<Bytes> payload(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset, uint64_t size) const {
    if (offset <= 1) return inside ? std::as_bytes(std::span(inside->data(), inside->size())) : Bytes();
    DEPUTY_REQUIRE(offset <= file_.size() && size <= file_.size() - offset,
                   "the model is truncated or damaged: {} bytes are to lie at offset {}, but it ends after {}", size,
                   offset, file_.size());
    return file_.subspan(offset, size);
  }

  Status read_code(const schema::Operator& source, Node& node) {
    const auto& codes = each(source_.operator_codes());
    DEPUTY_REQUIRE(source.opcode_index() < codes.size(), "operator code entry {} does not exist: the model has {}",
                   source.opcode_index(), codes.size());
    const schema::OperatorCode& code = *codes[source.opcode_index()];
    const int32_t number = std::max<int32_t>(code.builtin_code(), code.deprecated_builtin_code());
    node.code = static_cast<OpCode>(number);
    DEPUTY_REQUIRE(!to_string(node.code).empty(), "operator code {} is unknown to Deputy " DEPUTY_VERSION, number);
    if (node.code == OpCode::custom) node.custom_name = copier_.text(code.custom_code());
    node.version = code.version();
    return {};
  }

  Status read_node(const schema::Operator& source, Node& node) {
    node.inputs = copier_.list(source.inputs());
    node.outputs = copier_.list(source.outputs());
    node.intermediates = copier_.list(source.intermediates());
    node.mutates_input = copier_.list(source.mutating_variable_inputs());
    node.debug_metadata = source.debug_metadata_index();
    node.attributes = DEPUTY_TRY(read_options(source));

    DEPUTY_REQUIRE(source.custom_options_format() == schema::CustomOptionsFormat::FLEXBUFFERS,
                   "its custom options have format {}, which is unknown to Deputy " DEPUTY_VERSION,
                   static_cast<int>(source.custom_options_format()));
    const Bytes custom = DEPUTY_TRY(
        payload(source.custom_options(), source.large_custom_options_offset(), source.large_custom_options_size()));
    const auto* first = reinterpret_cast<const uint8_t*>(custom.data());
    if (copier_.spend(custom.size())) node.custom_options.assign(first, first + custom.size());
    return copier_.status();
  }

  Result<Attributes> read_options(const schema::Operator& source) {
    const auto first = static_cast<uint8_t>(source.builtin_options_type());
    const auto second = static_cast<uint8_t>(source.builtin_options_2_type());
    DEPUTY_REQUIRE(first == 0 || second == 0, "has two options tables");
    if (second != 0) return read_attributes(tflite::OptionsUnion::second, second, source.builtin_options_2(), copier_);
    return read_attributes(tflite::OptionsUnion::first, first, source.builtin_options(), copier_);
  }

  std::vector<Signature::Port> read_ports(const flatbuffers::Vector<flatbuffers::Offset<schema::TensorMap>>* source) {
    std::vector<Signature::Port> ports;
    for (const schema::TensorMap* port : each(source)) {
      if (!copier_.spend(sizeof(Signature::Port))) break;
      ports.push_back({copier_.text(port->name()), static_cast<int>(port->tensor_index())});
    }
    return ports;
  }

  Status add_metadata(const std::string& name, uint32_t index) {
    copier_.spend(sizeof(Metadata));
    const Bytes data = DEPUTY_TRY(buffer(index).within("metadata '{}'", name));
    model_.metadata.push_back({name, data});
    return copier_.status();
  }

  Bytes file_;
  const schema::Model& source_;
  Model& model_;
  tflite::Copier copier_;
  std::map<uint32_t, Bytes> aligned_copies_;  // by buffer, which tensors may share
};

Result<std::shared_ptr<const Model>> read(Bytes bytes, std::shared_ptr<const MappedFile> file) {
  auto model = std::make_shared<Model>();
  model->file = std::move(file);
  if (!is_aligned(bytes, alignof(uint64_t))) bytes = DEPUTY_TRY(model->keep(bytes));
  const schema::Model* source = DEPUTY_TRY(verify(bytes));
  DEPUTY_TRY(Reader(bytes, *source, *model).read());
  DEPUTY_TRY(check_structure(*model));
  return model;
}

}  // namespace

Result<std::shared_ptr<const Model>> load_model(const std::string& path) {
  const auto file = DEPUTY_TRY(MappedFile::open(path));
  auto model = read(file->bytes(), file);
  file->drop_pages(file->bytes());  // reading a buffer's length maps the weights around it too
  return std::move(model).within("{}", path);
}

Result<std::shared_ptr<const Model>> read_model(Bytes bytes) { return read(bytes, nullptr); }

}  // namespace deputy
