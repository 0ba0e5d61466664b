// Tells an application's telemetry profiler what the interpreter does.
#pragma once

#include "deputy/runtime/report.h"
#include "deputy/tflite/host.h"
#include "tensorflow/lite/profiling/telemetry/c/profiler.h"

namespace deputy::c {

class Telemetry final : public Observer {
 public:
  // `profiler` may be null.
  Telemetry(TfLiteTelemetryProfilerStruct* profiler, const Model& model) : profiler_(profiler), model_(model) {}

  void report_settings(tflite::Host& host) const;
  void report(const char* event, TfLiteStatus status) const noexcept;

  void begin(int graph, const PartitionSummary& partition) override;
  void end(int graph, const PartitionSummary& partition, std::span<const ProfileSpan> kernels, bool ok) override;

 private:
  const char* name_of(int graph, const PartitionSummary& partition) const;

  TfLiteTelemetryProfilerStruct* profiler_;
  const Model& model_;
  std::vector<uint32_t> open_events_;
};

}  // namespace deputy::c
