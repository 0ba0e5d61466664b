#pragma once

#include "deputy/quantize/choose/job.h"
#include "deputy/quantize/write/model_builder.h"

namespace deputy::quantize {

// Writes one subgraph anew, node by node. A tensor of the float graph may come to exist in several encodings.
class Rewrite {
 public:
  Rewrite(const Job& for_job, const FloatGraph& of_source, ModelBuilder& builder, Findings& to_findings);

  // The tensor in that encoding. A constant is rounded, and anything else converted by a node, once.
  Result<int> read(int tensor, const Encoding& encoding);
  int as_written(int tensor) const { return versions_[tensor].empty() ? tensor : versions_[tensor][0]; }

  int write(int tensor, const Encoding& encoding);  // gives the tensor itself that encoding
  void alias(int tensor, int version) { versions_[tensor] = {version}; }

  int add_like(int tensor, const Encoding& encoding, std::string_view suffix);
  Result<int> add_constant(std::string name, const Shape& shape, const Encoding& encoding, Bytes bytes);
  Result<int> add_rounded(std::string name, const Shape& shape, const Encoding& encoding, Reals values);

  int emit(Node node);  // with the version that its types need; returns its index
  int convert(int from, int to);

  // Whether the node goes: it only expanded a constant, or is a custom one that the specs call idle.
  bool drops(int node) const;

  void set_output(int index, int version);

  const Job& job;
  const FloatGraph& source;
  Graph& graph;
  Findings& findings;

 private:
  ModelBuilder& builder_;
  std::vector<std::vector<int>> versions_;
};

void set_attribute(Node& node, std::string_view table, std::string_view name, int64_t value);

// The passes that use it.
Status write_integer_graph(Rewrite& rewrite, Choices& choices);
Result<Choices> write_compressed_graph(Rewrite& rewrite, const Raised& raised);
Status add_verification(Rewrite& rewrite, const Choices& choices);

}  // namespace deputy::quantize
