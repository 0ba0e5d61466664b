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

  // A message from foreign code, on any thread.
  void hear(std::string message);

  // Calls foreign code, which returns a TfLiteStatus. Its messages and any exception become the error's text, or, if it
  // succeeds, reach the reporter.
  template <class Callback>
  Status call(std::string_view name, const Callback& callback) {
    const bool outer_must_fail = begin_call();
    return end_call(name, guarded([&]() -> Result<TfLiteStatus> { return callback(); }), outer_must_fail);
  }

  // Reports a failure that has no other way out.
  TfLiteStatus answer(const Status& status);

  // Before a delegate is destroyed.
  void free_buffer_handles(const TfLiteDelegate& delegate);

  // To the reporter of the host that has this tensor, since the functions on tensors are given no other handle.
  static void report_about(const TfLiteTensor* tensor, const std::string& message);

  // What a kernel or delegate has set. One that asks for TFLite's own CPU context fails the call that it is in.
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
  std::vector<std::string> heard_;
  std::map<int, std::unique_ptr<Context>> contexts_;
};

}  // namespace deputy::tflite
