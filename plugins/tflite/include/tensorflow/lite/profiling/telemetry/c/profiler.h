// What an interpreter tells a telemetry profiler. Any callback may be null.
#ifndef DEPUTY_TENSORFLOW_LITE_PROFILING_TELEMETRY_C_PROFILER_H
#define DEPUTY_TENSORFLOW_LITE_PROFILING_TELEMETRY_C_PROFILER_H

#include "tensorflow/lite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

// `source` is 1, for the interpreter, and `data` a TfLiteTelemetryInterpreterSettings. Both last for the call only.
typedef struct TfLiteTelemetrySettings {
  uint32_t source;
  const void* data;
} TfLiteTelemetrySettings;

// A status has its source in the upper half, and a TfLiteStatus in the lower.
typedef struct TfLiteTelemetryProfilerStruct {
  void* data;
  // After each "Invoke" and "ModifyGraphWithDelegate".
  void (*ReportTelemetryEvent)(struct TfLiteTelemetryProfilerStruct* profiler, const char* event, uint64_t status);
  // When a partition fails, under the name that it began with.
  void (*ReportTelemetryOpEvent)(struct TfLiteTelemetryProfilerStruct* profiler, const char* event, int64_t node,
                                 int64_t subgraph, uint64_t status);
  // Once, as the interpreter is created.
  void (*ReportSettings)(struct TfLiteTelemetryProfilerStruct* profiler, const char* name,
                         const TfLiteTelemetrySettings* settings);
  // Around each partition. One of a single node has its operator's name, and any other its backend's.
  uint32_t (*ReportBeginOpInvokeEvent)(struct TfLiteTelemetryProfilerStruct* profiler, const char* name, int64_t node,
                                       int64_t subgraph);
  void (*ReportEndOpInvokeEvent)(struct TfLiteTelemetryProfilerStruct* profiler, uint32_t handle);
  // For each node of a larger partition, in microseconds. Nodes that ran as one kernel share its time equally.
  void (*ReportOpInvokeEvent)(struct TfLiteTelemetryProfilerStruct* profiler, const char* name, uint64_t elapsed,
                              int64_t node, int64_t subgraph);
} TfLiteTelemetryProfilerStruct;

typedef struct TfLiteTelemetryInterpreterSettings TfLiteTelemetryInterpreterSettings;
typedef struct TfLiteTelemetryConversionMetadata TfLiteTelemetryConversionMetadata;
typedef struct TfLiteTelemetrySubgraphInfo TfLiteTelemetrySubgraphInfo;

// Null if the converter left none in the model.
TFL_CAPI_EXPORT const TfLiteTelemetryConversionMetadata* TfLiteTelemetryInterpreterSettingsGetConversionMetadata(
    const TfLiteTelemetryInterpreterSettings* settings);
TFL_CAPI_EXPORT size_t
TfLiteTelemetryConversionMetadataGetNumModelOptimizationModes(const TfLiteTelemetryConversionMetadata* metadata);
TFL_CAPI_EXPORT const int32_t* TfLiteTelemetryConversionMetadataGetModelOptimizationModes(
    const TfLiteTelemetryConversionMetadata* metadata);

TFL_CAPI_EXPORT size_t
TfLiteTelemetryInterpreterSettingsGetNumSubgraphInfo(const TfLiteTelemetryInterpreterSettings* settings);
TFL_CAPI_EXPORT const TfLiteTelemetrySubgraphInfo* TfLiteTelemetryInterpreterSettingsGetSubgraphInfo(
    const TfLiteTelemetryInterpreterSettings* settings);

// One for each tensor.
TFL_CAPI_EXPORT size_t TfLiteTelemetrySubgraphInfoGetNumQuantizations(TfLiteTelemetrySubgraphInfo* subgraph);
TFL_CAPI_EXPORT const TfLiteQuantization* TfLiteTelemetrySubgraphInfoGetQuantizations(
    TfLiteTelemetrySubgraphInfo* subgraph);

#ifdef __cplusplus
}
#endif

#endif
