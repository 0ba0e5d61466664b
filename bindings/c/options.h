#pragma once

#include <functional>
#include <optional>

#include "deputy/registry/deputy.h"
#include "deputy/tflite/callbacks.h"
#include "reporter.h"

struct TfLiteInterpreterOptions {
  using Resolver = std::function<std::optional<deputy::tflite::KernelCallbacks>(const deputy::Node&)>;

  // The application's kernel for a node, if it has one.
  std::optional<deputy::tflite::KernelCallbacks> find_kernel(const deputy::Node& node) const;

  int threads = -1;
  deputy::c::Reporter reporter;
  std::vector<TfLiteDelegate*> delegates;
  std::vector<Resolver> added_kernels;
  Resolver resolver;
  bool can_cancel = false;
  bool delegate_fallback = false;
  bool use_nnapi = false;
  struct TfLiteTelemetryProfilerStruct* profiler = nullptr;
  deputy::Status mistake;  // in a call that could not fail; no interpreter is created after one

  // The C API cannot set these; Python does.
  std::optional<deputy::BackendList> backends;
  std::optional<deputy::Registry> registry;
  bool reports_events = true;
  bool reuse_memory = true;
};
