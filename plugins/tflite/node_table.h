// The TfLiteNodes of one subgraph: the file's, and after them one for each kernel of a delegate.
#pragma once

#include <map>

#include "deputy/tflite/callbacks.h"
#include "deputy/tflite/structs.h"

namespace deputy::tflite {

// A TfLiteNode with what describes it. Owns the arrays that it points to, even those that a kernel has replaced.
struct NodeEntry {
  // For a node of the file, which must outlive it.
  NodeEntry(const Graph& graph, int index);
  // For a delegate's kernel.
  NodeEntry(const KernelCallbacks& callbacks, std::vector<int32_t> nodes, std::span<const int32_t> inputs,
            std::span<const int32_t> outputs, TfLiteDelegate& delegate);
  NodeEntry(const NodeEntry&) = delete;
  NodeEntry& operator=(const NodeEntry&) = delete;
  ~NodeEntry();

  TfLiteNode node{};
  TfLiteRegistration registration{};  // has no callbacks
  TfLiteOperator opaque{};            // the same
  std::vector<int32_t> replaced;      // by a delegate's kernel
  bool is_in_plan = false;            // in place of those

 private:
  Owned<void> params_;
  std::array<Owned<TfLiteIntArray>, 3> lists_;  // of a delegate's parameters
};

class NodeTable {
 public:
  explicit NodeTable(const Graph& graph) : graph_(graph) {}

  int size() const { return static_cast<int>(graph_.nodes.size() + kernels_.size()); }
  NodeEntry& original(int index);
  NodeEntry* find(int index);  // null if there is none

  void add_kernel(NodeEntry& kernel) { kernels_.push_back(&kernel); }
  void remove_kernel(const NodeEntry& kernel);

  // In an order in which they can run.
  std::vector<int32_t> execution_plan() const;

  // Whether a node that `delegate` does not run reads a tensor.
  bool is_read_outside(int tensor, const TfLiteDelegate* delegate) const;

  // Some delegates point nodes past a DEQUANTIZE.
  void restore_inputs();

 private:
  std::vector<int> stand_ins() const;

  const Graph& graph_;
  std::map<int, NodeEntry> originals_;  // made when first asked for
  std::vector<NodeEntry*> kernels_;     // null where one is gone
};

}  // namespace deputy::tflite
