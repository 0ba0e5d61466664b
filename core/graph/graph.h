// A model as plain values, under the indices of its file. Interpreters share one and never change it.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "deputy/graph/op_code.h"
#include "deputy/graph/tensor.h"

namespace deputy {

class MappedFile;

inline constexpr int kAbsent = -1;  // in place of an optional input

// Booleans and enumerations are integers, numbered as in the file.
using AttributeValue = std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>>;

struct Attribute {
  std::string name;
  AttributeValue value;

  bool operator==(const Attribute&) const = default;
};

// One of the schema's options tables. ops::decode() gives its typed form.
struct Attributes {
  std::string table;  // "Conv2DOptions"; empty if the node has none
  std::vector<Attribute> fields;

  const AttributeValue* find(std::string_view name) const;

  bool operator==(const Attributes&) const = default;
};

struct Node {
  OpCode code = OpCode::custom;
  std::string custom_name;
  int version = 1;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<int32_t> intermediates;
  Attributes attributes;
  std::vector<uint8_t> custom_options;
  std::vector<uint8_t> mutates_input;
  int debug_metadata = -1;

  // "CONV_2D", or a custom operator's name. Null-terminated.
  std::string_view op_name() const { return code == OpCode::custom ? custom_name : to_string(code); }

  bool operator==(const Node&) const = default;
};

// A copy of a node from a composite's subgraph, which stands in the composite's place.
struct InlinedNode {
  int composite = 0;  // among the same graph's nodes; it may be inlined itself
  int graph = 0;      // where the original is
  int node = 0;
};

struct Graph {
  std::string name;
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;  // in an order in which they can run
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  int debug_metadata = -1;

  // Only in a graph that the runtime has made: its last nodes are these copies, and are out of order.
  std::vector<InlinedNode> inlined;
  int first_inlined() const { return static_cast<int>(nodes.size() - inlined.size()); }

  // For messages: "node 12 (CONV_2D)" and "tensor 3 ('logits')".
  std::string node_label(int node) const;
  std::string tensor_label(int tensor) const;
};

struct Signature {
  struct Port {
    std::string name;
    int tensor = 0;

    bool operator==(const Port&) const = default;
  };

  std::string key;
  int graph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  bool operator==(const Signature&) const = default;
};

struct Metadata {
  std::string name;  // empty in the format's older, unnamed list
  Bytes data;
};

struct Model {
  std::string description;
  std::vector<Graph> graphs;  // the first is the main one
  std::vector<Signature> signatures;
  std::vector<Metadata> metadata;

  // What the spans above point into, unless the application lent the memory.
  std::shared_ptr<const MappedFile> file;
  std::vector<std::shared_ptr<const AlignedBuffer>> buffers;

  // A copy of `bytes` that lives as long as this model or any copy of it.
  Result<Bytes> keep(Bytes bytes);
};

}  // namespace deputy
