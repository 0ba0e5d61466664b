#include "deputy/format/writer.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "deputy/base/math.h"
#include "deputy/format/attributes.h"
#include "deputy/format/copier.h"
#include "deputy/format/tensor_writer.h"
#include "deputy/platform/output_file.h"

namespace deputy {
namespace {

using flatbuffers::Offset;
using tflite::write_list;

constexpr size_t kAlignment = 16;

// Builds the FlatBuffer. Given `appended_at`, it leaves the payloads out and notes where they are to follow it.
class Writer {
 public:
  struct Appended {
    size_t offset;
    Bytes bytes;
  };

  explicit Writer(std::optional<size_t> appended_at = {}) : next_offset_(appended_at) {}

  Status write(const Model& model, const schema::Model* original) {
    buffers_.push_back(schema::CreateBuffer(out_));  // buffer 0 stands for none
    std::vector<Offset<schema::SubGraph>> graphs;
    for (const Graph& graph : model.graphs) {
      auto written = write_graph(graph);
      if (!written.ok())
        return graphs.empty() ? written.error() : written.error().within(format("subgraph {}", graphs.size()));
      graphs.push_back(*written);
    }
    std::vector<Offset<schema::SignatureDef>> signatures;
    for (const Signature& signature : model.signatures) signatures.push_back(write_signature(signature));

    std::vector<Offset<schema::Metadata>> named;
    std::vector<int32_t> unnamed;
    for (const Metadata& entry : model.metadata) {
      const uint32_t buffer = add_buffer(entry.data);
      if (entry.name.empty()) {
        unnamed.push_back(static_cast<int32_t>(buffer));
      } else {
        named.push_back(schema::CreateMetadata(out_, out_.CreateString(entry.name), buffer));
      }
    }
    std::vector<Offset<schema::ExternalBufferGroup>> groups;
    std::vector<Offset<schema::ExternalBuffer>> externals;
    if (original != nullptr) {
      for (const schema::ExternalBufferGroup* group : tflite::each(original->external_buffer_groups()))
        groups.push_back(schema::CreateExternalBufferGroup(out_, copy_text(group->name())));
      for (const schema::ExternalBuffer* buffer : tflite::each(original->external_buffers())) {
        externals.push_back(schema::CreateExternalBuffer(out_, buffer->id(), buffer->group(), buffer->offset(),
                                                         buffer->length(), copy_text(buffer->packing())));
      }
    }
    schema::FinishModelBuffer(
        out_, schema::CreateModelDirect(out_, 3, &codes_, &graphs, model.description.c_str(), &buffers_, &unnamed,
                                        &named, &signatures, groups.empty() ? nullptr : &groups,
                                        externals.empty() ? nullptr : &externals));
    return {};
  }

  Bytes flatbuffer() const { return std::as_bytes(std::span(out_.GetBufferPointer(), out_.GetSize())); }
  const std::vector<Appended>& appended() const { return appended_; }
  size_t file_size() const { return next_offset_.value_or(out_.GetSize()); }

 private:
  struct Payload {
    Offset<flatbuffers::Vector<uint8_t>> inside;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  Offset<flatbuffers::String> copy_text(const flatbuffers::String* text) {
    return text != nullptr ? out_.CreateSharedString(text) : 0;
  }

  Payload add_payload(Bytes bytes) {
    if (bytes.empty()) return {};
    if (!next_offset_) {
      out_.ForceVectorAlignment(bytes.size(), 1, kAlignment);
      return {.inside = out_.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size())};
    }
    appended_.push_back({*next_offset_, bytes});
    *next_offset_ += round_up(bytes.size(), kAlignment);
    return {.offset = appended_.back().offset, .size = bytes.size()};
  }

  uint32_t add_buffer(Bytes bytes) {
    if (bytes.empty()) return 0;
    const auto [entry, is_new] = buffer_indices_.try_emplace({bytes.data(), bytes.size()}, buffers_.size());
    if (is_new) {
      const Payload payload = add_payload(bytes);
      buffers_.push_back(schema::CreateBuffer(out_, payload.inside, payload.offset, payload.size));
    }
    return entry->second;
  }

  uint32_t add_code(const Node& node) {
    const auto [entry, is_new] = code_indices_.try_emplace({node.code, node.custom_name, node.version}, codes_.size());
    if (is_new) {
      const auto number = static_cast<int32_t>(node.code);
      const auto name = node.code == OpCode::custom ? out_.CreateString(node.custom_name) : 0;
      const auto old_number = static_cast<int8_t>(std::min(number, INT8_MAX));
      codes_.push_back(schema::CreateOperatorCode(out_, old_number, name, node.version, number));
    }
    return entry->second;
  }

  Result<Offset<schema::Operator>> write_node(const Node& node) {
    const tflite::WrittenOptions options = DEPUTY_TRY(tflite::write_attributes(node.attributes, out_));
    const Payload custom = add_payload(std::as_bytes(std::span(node.custom_options)));
    const uint32_t code = add_code(node);
    const auto inputs = out_.CreateVector(node.inputs);
    const auto outputs = out_.CreateVector(node.outputs);
    const auto intermediates = write_list(out_, node.intermediates);
    const auto mutates_input = write_list(out_, node.mutates_input);

    schema::OperatorBuilder op(out_);
    op.add_large_custom_options_offset(custom.offset);
    op.add_large_custom_options_size(custom.size);
    op.add_custom_options(custom.inside);
    op.add_opcode_index(code);
    op.add_inputs(inputs);
    op.add_outputs(outputs);
    op.add_intermediates(intermediates);
    op.add_mutating_variable_inputs(mutates_input);
    op.add_debug_metadata_index(node.debug_metadata);
    if (options.which == tflite::OptionsUnion::first) {
      op.add_builtin_options(options.table);
      op.add_builtin_options_type(static_cast<schema::BuiltinOptions>(options.tag));
    } else {
      op.add_builtin_options_2(options.table);
      op.add_builtin_options_2_type(static_cast<schema::BuiltinOptions2>(options.tag));
    }
    return op.Finish();
  }

  Result<Offset<schema::SubGraph>> write_graph(const Graph& graph) {
    std::vector<Offset<schema::Tensor>> tensors;
    for (const Tensor& tensor : graph.tensors) {
      tensors.push_back(tflite::write_tensor(out_, tensor, add_buffer(tensor.data.value_or(Bytes()))));
    }
    std::vector<Offset<schema::Operator>> nodes;
    for (int n = 0; n < std::ssize(graph.nodes); ++n) {
      const auto node = write_node(graph.nodes[n]);
      if (!node.ok()) return node.error().within(graph.node_label(n));
      nodes.push_back(*node);
    }
    return schema::CreateSubGraphDirect(out_, &tensors, &graph.inputs, &graph.outputs, &nodes, graph.name.c_str(),
                                        graph.debug_metadata);
  }

  auto write_ports(const std::vector<Signature::Port>& ports) {
    std::vector<Offset<schema::TensorMap>> maps;
    for (const auto& port : ports)
      maps.push_back(schema::CreateTensorMap(out_, out_.CreateString(port.name), port.tensor));
    return out_.CreateVector(maps);
  }

  Offset<schema::SignatureDef> write_signature(const Signature& signature) {
    const auto inputs = write_ports(signature.inputs);
    const auto outputs = write_ports(signature.outputs);
    return schema::CreateSignatureDef(out_, inputs, outputs, out_.CreateString(signature.key), signature.graph);
  }

  flatbuffers::FlatBufferBuilder out_;
  std::optional<size_t> next_offset_;
  std::vector<Appended> appended_;
  std::vector<Offset<schema::Buffer>> buffers_;
  std::vector<Offset<schema::OperatorCode>> codes_;
  std::map<std::pair<const std::byte*, size_t>, uint32_t> buffer_indices_;
  std::map<std::tuple<OpCode, std::string, int>, uint32_t> code_indices_;
};

Result<AlignedBuffer> write_file_image(const Model& model, PayloadPlace place, const schema::Model* original) {
  // A trial without the payloads is cheap, and tells whether they fit and where they would start.
  Writer trial(kAlignment);
  DEPUTY_TRY(trial.write(model, original));
  const size_t start = round_up(trial.flatbuffer().size(), kAlignment);
  const size_t size_bound = start + trial.file_size() + trial.appended().size() * kAlignment;
  const bool inside = place == PayloadPlace::inside_if_they_fit && size_bound < FLATBUFFERS_MAX_BUFFER_SIZE;

  Writer writer = inside ? Writer() : Writer(start);
  DEPUTY_TRY(writer.write(model, original));
  AlignedBuffer file = DEPUTY_TRY(AlignedBuffer::allocate(writer.file_size()));
  std::ranges::copy(writer.flatbuffer(), file.data());
  for (const Writer::Appended& payload : writer.appended())
    std::ranges::copy(payload.bytes, file.data() + payload.offset);
  return file;
}

}  // namespace

Result<AlignedBuffer> write_model(const Model& model, PayloadPlace place) {
  return write_file_image(model, place, nullptr);
}

Result<AlignedBuffer> rewrite_model(const Model& model, Bytes original) {
  AlignedBuffer aligned;
  if (reinterpret_cast<uintptr_t>(original.data()) % alignof(uint64_t) != 0) {
    aligned = DEPUTY_TRY(AlignedBuffer::copy_of(original));
    original = aligned.bytes();
  }
  return write_file_image(model, PayloadPlace::inside_if_they_fit, schema::GetModel(original.data()));
}

Status save_model(const Model& model, const std::string& path) {
  const AlignedBuffer file = DEPUTY_TRY(write_model(model).within("cannot write {}", path));
  return write_file(path, file.bytes());
}

}  // namespace deputy
