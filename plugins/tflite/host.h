// What the TFLite kernels and delegates of one interpreter share.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "deputy/base/guard.h"
#include "deputy/tflite/structs.h"

namespace deputy::tflite {

class Context;

class Host {
 public:
  using Reporter = std::function<void(const std::string&)>;

  // Without a reporter, messages go to standard error.
  Host(std::shared_ptr<const Model> model, int threads, Reporter reporter = {});
  ~Host();

  const Model& model() const { return *model_; }
  int threads() const { return threads_; }
  Context& context(int graph);
  Result<Context*> find_context(int graph);  // for an index from outside

  // Takes a message from foreign code, on any thread. During a call() it is held back until the call ends.
  void report(std::string message);

  // Calls foreign code, which returns a TfLiteStatus. Its messages and any exception become the error's text, or, if it
  // succeeds, reach the reporter.
  template <class Callback>
  Status call(std::string_view name, const Callback& callback) {
    const bool outer_must_fail = begin_call();
    return end_call(name, guarded([&]() -> Result<TfLiteStatus> { return callback(); }), outer_must_fail);
  }

  // Turns a status into the one that foreign code expects, and reports its error.
  TfLiteStatus answer(const Status& status);

  // Call it before the delegate is destroyed.
  void free_buffer_handles(const TfLiteDelegate& delegate);

  // Reports through the host that owns this tensor. TFLite's functions on tensors are given no context.
  static void report_about(const TfLiteTensor* tensor, const std::string& message);

  // Returns the context that a kernel or delegate has set. One that asks for TFLite's own CPU context fails the call
  // that it is in.
  TfLiteExternalContext* external_context(TfLiteExternalContextType type);

  std::array<TfLiteExternalContext*, kTfLiteMaxExternalContexts> external_contexts{};
  std::set<int> skipped_graphs;  // which a delegate has marked as not to be delegated
  int preparing = 0;             // delegates that are in their Prepare

 private:
  // Calls nest, as a kernel's init does in its delegate's Prepare. The outer one's failure is set aside meanwhile.
  bool begin_call();
  Status end_call(std::string_view name, const Result<TfLiteStatus>& outcome, bool outer_must_fail);

  std::shared_ptr<const Model> model_;
  int threads_;
  Reporter reporter_;
  // TFLite's kernels abort if they get null for their CPU context. Given zeros, they make a context of their own there,
  // which is an object of a class that we cannot free.
  struct {
    TfLiteExternalContext header{kTfLiteCpuBackendContext, [](TfLiteContext*) { return kTfLiteOk; }};
    std::array<std::byte, kZeroedTail> members{};
  } empty_cpu_context_;
  std::mutex mutex_;  // for the next three
  int calls_ = 0;
  bool call_must_fail_ = false;
  std::vector<std::string> pending_messages_;
  std::map<int, std::unique_ptr<Context>> contexts_;
};

}  // namespace deputy::tflite
