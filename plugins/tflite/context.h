// One subgraph as a TfLiteContext. It outlives plans, as TFLite's kernels and delegates expect.
#pragma once

#include "deputy/platform/descriptor.h"
#include "deputy/tflite/host.h"
#include "deputy/tflite/node_table.h"
#include "deputy/tflite/tensor_table.h"

namespace deputy::tflite {

// What a delegate's Prepare can ask beyond reading the graph.
class Negotiation {
 public:
  virtual ~Negotiation() = default;
  virtual Result<std::span<TfLiteDelegateParams>> preview(std::span<const int32_t> nodes) = 0;
  virtual Status replace(const KernelCallbacks& callbacks, std::span<const int32_t> nodes,
                         TfLiteDelegate& delegate) = 0;
  virtual void take_over(TfLiteOperator* op) = 0;
};

class Context : public TfLiteContext {
 public:
  Context(Host& host, int index);
  ~Context();

  static Context& of(const TfLiteContext* context) {
    return static_cast<Context&>(*const_cast<TfLiteContext*>(context));
  }
  static Context* owner_of(const TfLiteTensor* tensor);  // null for one that is not ours

  Host& host() const { return host_; }
  const Graph& graph() const { return graph_; }
  std::span<const int32_t> variables() const { return variables_; }

  // Runs the body of a callback, which returns a Status.
  template <class Body>
  TfLiteStatus serve(const char* name, const Body& body) {
    return host_.answer(guarded(body).within("{}", name));
  }

  Result<NodeEntry*> node_for_delegate(int index);
  Status replace(const KernelCallbacks& callbacks, const TfLiteIntArray* nodes, TfLiteDelegate* delegate);
  Result<int> file_with_options(const TfLiteNode& node);

  // Brings a stale tensor's value back from its delegate's device: always, or if anybody else is going to read it.
  Status fetch(int tensor);
  Status fetch_if_needed(int tensor);
  void free_buffer_handle(TfLiteTensor& tensor);
  void free_buffer_handles(const TfLiteDelegate* delegate);  // null for all

  TensorTable tensor_table;
  NodeTable node_table;
  Negotiation* negotiation = nullptr;  // during a delegate's Prepare
  bool outputs_may_be_stale = false;

 private:
  std::optional<int> first_input_rank(int node);  // none for a delegate's node, or if only a run can tell
  Status check_readable() const;
  Status check_negotiating(const TfLiteIntArray* nodes) const;
  void install_callbacks();

  Host& host_;
  const Graph& graph_;
  std::vector<int32_t> variables_;
  int acquisitions_ = 0;
  Owned<TfLiteIntArray> plan_;
  std::map<const void*, Descriptor> option_files_;
};

std::string format_list(const char* pattern, va_list arguments);  // as by vprintf

}  // namespace deputy::tflite
