#include "deputy/tflite/host.h"

#include <utility>

#include "deputy/base/log.h"
#include "deputy/tflite/context.h"

namespace deputy::tflite {

Host::Host(std::shared_ptr<const Model> model, int threads, Reporter reporter)
    : model_(std::move(model)), threads_(threads), reporter_(reporter ? std::move(reporter) : Reporter(log_line)) {}

Host::~Host() = default;

Context& Host::context(int graph) {
  auto found = contexts_.find(graph);
  if (found == contexts_.end()) found = contexts_.emplace(graph, std::make_unique<Context>(*this, graph)).first;
  return *found->second;
}

Result<Context*> Host::find_context(int graph) {
  DEPUTY_REQUIRE(graph >= 0 && graph < std::ssize(model_->graphs), "subgraph {} does not exist", graph);
  return &context(graph);
}

void Host::report(std::string message) {
  while (message.ends_with('\n')) message.pop_back();
  {
    const std::lock_guard lock(mutex_);
    if (calls_ > 0) return pending_messages_.push_back(std::move(message));
  }
  reporter_(message);
}

TfLiteExternalContext* Host::external_context(TfLiteExternalContextType type) {
  if (type != kTfLiteCpuBackendContext || external_contexts[type] != nullptr) return external_contexts[type];
  bool has_asked = false;
  {
    const std::lock_guard lock(mutex_);
    has_asked = std::exchange(call_must_fail_, calls_ > 0);
  }
  if (!has_asked)
    report("it asked for kTfLiteCpuBackendContext, which is a C++ class of TFLite's that Deputy does not have");
  return &empty_cpu_context_.header;
}

bool Host::begin_call() {
  const std::lock_guard lock(mutex_);
  ++calls_;
  return std::exchange(call_must_fail_, false);
}

Status Host::end_call(std::string_view name, const Result<TfLiteStatus>& outcome, bool outer_must_fail) {
  bool succeeded = outcome.ok() && *outcome == kTfLiteOk;
  std::vector<std::string> messages;
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(call_must_fail_, outer_must_fail)) succeeded = false;
    if (--calls_ == 0 || !succeeded) messages.swap(pending_messages_);
  }
  if (succeeded) {
    std::ranges::for_each(messages, std::ref(reporter_));
    return {};
  }
  if (!outcome.ok()) messages.push_back(outcome.error().message());
  if (messages.empty()) return Error("its {} gave status {} and no reason", name, static_cast<int>(*outcome));
  return Error("its {} failed: {}", name, join(messages, "; "));
}

TfLiteStatus Host::answer(const Status& status) {
  if (status.ok()) return kTfLiteOk;
  report(status.error().message());
  return kTfLiteError;
}

void Host::free_buffer_handles(const TfLiteDelegate& delegate) {
  for (const auto& [index, context] : contexts_) context->free_buffer_handles(&delegate);
}

void Host::report_about(const TfLiteTensor* tensor, const std::string& message) {
  if (Context* context = Context::owner_of(tensor)) return context->host().report(message);
  log_line(message);
}

}  // namespace deputy::tflite
