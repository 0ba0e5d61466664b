// A classic TFLite delegate that runs ADD and the custom operator "Plus", logs its calls, and lets a test step in.
#pragma once

#include <map>

#include "app.h"

namespace deputy::test {

class Adder : public TfLiteDelegate {
 public:
  // It asks for these nodes, or by default for every ADD.
  explicit Adder(std::optional<Ints> nodes = {}, int64_t delegate_flags = kTfLiteDelegateFlagsNone);
  Adder(const Adder&) = delete;
  Adder& operator=(const Adder&) = delete;

  // The calls since the last time: "Prepare", or "init", "prepare", "invoke" or "free" with the kernel's nodes.
  std::vector<std::string> calls() { return std::exchange(calls_, {}); }
  int count(const std::string& call) const { return static_cast<int>(std::ranges::count(calls_, call)); }

  TfLiteStatus replace(TfLiteContext* context, const Ints& nodes);

  // Each comes before the delegate's own work, which a failure skips.
  using Hook = std::function<TfLiteStatus(TfLiteContext*, TfLiteNode*)>;
  std::function<TfLiteStatus(TfLiteContext*)> on_delegate_prepare;
  std::function<void(TfLiteContext*, const TfLiteDelegateParams&)> on_init;
  Hook on_prepare, on_invoke;

  // Its device. A tensor with a buffer handle is read from here if it is stale, and written only here.
  std::map<TfLiteBufferHandle, Floats> buffers;

 private:
  struct Kernel;

  TfLiteStatus prepare_graph(TfLiteContext* context);
  TfLiteStatus prepare_kernel(TfLiteContext* context, TfLiteNode* node);
  TfLiteStatus invoke_kernel(TfLiteContext* context, TfLiteNode* node);

  std::optional<Ints> nodes_;
  std::vector<std::string> calls_;
};

Ints plan_of(TfLiteContext* context);

}  // namespace deputy::test
