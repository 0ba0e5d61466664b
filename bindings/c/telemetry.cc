#include "telemetry.h"

#include <flatbuffers/flatbuffers.h>

#include "deputy/base/log.h"
#include "deputy/tflite/context.h"

struct TfLiteTelemetryConversionMetadata {
  std::vector<int32_t> optimization_modes;
};

struct TfLiteTelemetrySubgraphInfo {
  std::vector<TfLiteQuantization> quantizations;
};

struct TfLiteTelemetryInterpreterSettings {
  std::optional<TfLiteTelemetryConversionMetadata> conversion;
  std::vector<TfLiteTelemetrySubgraphInfo> subgraphs;
};

namespace deputy::c {
namespace {

constexpr uint32_t kFromInterpreter = 1;

uint64_t encode(TfLiteStatus status) { return uint64_t{kFromInterpreter} << 32 | status; }

// The converter's record is a FlatBuffer. Its root's second field is a table, whose first is the list of modes.
std::optional<TfLiteTelemetryConversionMetadata> read_conversion(Bytes record) {
  using flatbuffers::Table;
  constexpr flatbuffers::voffset_t kOptions = 6, kModes = 4;
  const std::vector<uint8_t> aligned(reinterpret_cast<const uint8_t*>(record.data()),
                                     reinterpret_cast<const uint8_t*>(record.data()) + record.size());
  if (aligned.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return std::nullopt;
  flatbuffers::Verifier verifier(aligned.data(), aligned.size());
  const auto opens = [&](const Table* table, flatbuffers::voffset_t field) {
    return table != nullptr && table->VerifyTableStart(verifier) && table->VerifyOffset(verifier, field);
  };
  const Table* root = verifier.VerifyOffset(0) != 0 ? flatbuffers::GetRoot<Table>(aligned.data()) : nullptr;
  const Table* options = opens(root, kOptions) ? root->GetPointer<const Table*>(kOptions) : nullptr;
  if (!opens(options, kModes)) return std::nullopt;
  const auto* modes = options->GetPointer<const flatbuffers::Vector<int32_t>*>(kModes);
  if (modes == nullptr || !verifier.VerifyVector(modes)) return TfLiteTelemetryConversionMetadata{};
  return TfLiteTelemetryConversionMetadata{{modes->begin(), modes->end()}};
}

}  // namespace

void Telemetry::report_settings(tflite::Host& host) const {
  if (profiler_ == nullptr || profiler_->ReportSettings == nullptr) return;
  TfLiteTelemetryInterpreterSettings data;
  const auto record = std::ranges::find(model_.metadata, "CONVERSION_METADATA", &Metadata::name);
  if (record != model_.metadata.end()) data.conversion = read_conversion(record->data);
  for (int graph = 0; graph < std::ssize(model_.graphs); ++graph) {
    auto& quantizations = data.subgraphs.emplace_back().quantizations;
    for (const TfLiteTensor& tensor : std::span(host.context(graph).tensors, model_.graphs[graph].tensors.size()))
      quantizations.push_back(tensor.quantization);
  }
  const TfLiteTelemetrySettings settings{kFromInterpreter, &data};
  profiler_->ReportSettings(profiler_, "InterpreterBuilder::operator()", &settings);
}

void Telemetry::report(const char* event, TfLiteStatus status) const noexcept {
  if (profiler_ == nullptr || profiler_->ReportTelemetryEvent == nullptr) return;
  const Status outcome = guarded([&] {
    profiler_->ReportTelemetryEvent(profiler_, event, encode(status));
    return Status();
  });
  if (!outcome.ok()) log_line("the telemetry profiler: " + outcome.error().message());
}

const char* Telemetry::name_of(int graph, const PartitionSummary& partition) const {
  return partition.nodes.size() == 1 ? model_.graphs[graph].nodes[partition.nodes[0]].op_name().data()
                                     : partition.backend.c_str();
}

void Telemetry::begin(int graph, const PartitionSummary& partition) {
  if (profiler_->ReportBeginOpInvokeEvent == nullptr) return;
  open_events_.push_back(
      profiler_->ReportBeginOpInvokeEvent(profiler_, name_of(graph, partition), partition.nodes[0], graph));
}

void Telemetry::end(int graph, const PartitionSummary& partition, std::span<const ProfileSpan> kernels, bool ok) {
  if (!open_events_.empty()) {
    if (profiler_->ReportEndOpInvokeEvent != nullptr) profiler_->ReportEndOpInvokeEvent(profiler_, open_events_.back());
    open_events_.pop_back();
  }
  if (!ok && profiler_->ReportTelemetryOpEvent != nullptr)
    profiler_->ReportTelemetryOpEvent(profiler_, name_of(graph, partition), partition.nodes[0], graph,
                                      encode(kTfLiteError));
  if (!ok || partition.nodes.size() == 1 || profiler_->ReportOpInvokeEvent == nullptr) return;

  std::map<int, int64_t> nanoseconds;
  for (const ProfileSpan& kernel : kernels) {
    for (const int node : kernel.nodes)
      nanoseconds[node] += (kernel.end_ns - kernel.begin_ns) / std::ssize(kernel.nodes);
  }
  for (const int node : partition.nodes) {
    profiler_->ReportOpInvokeEvent(profiler_, model_.graphs[graph].nodes[node].op_name().data(),
                                   nanoseconds[node] / 1000, node, graph);
  }
}

}  // namespace deputy::c

using Settings = TfLiteTelemetryInterpreterSettings;

const TfLiteTelemetryConversionMetadata* TfLiteTelemetryInterpreterSettingsGetConversionMetadata(
    const Settings* settings) {
  return settings != nullptr && settings->conversion ? &*settings->conversion : nullptr;
}

size_t TfLiteTelemetryConversionMetadataGetNumModelOptimizationModes(
    const TfLiteTelemetryConversionMetadata* metadata) {
  return metadata != nullptr ? metadata->optimization_modes.size() : 0;
}

const int32_t* TfLiteTelemetryConversionMetadataGetModelOptimizationModes(
    const TfLiteTelemetryConversionMetadata* metadata) {
  return metadata != nullptr ? metadata->optimization_modes.data() : nullptr;
}

size_t TfLiteTelemetryInterpreterSettingsGetNumSubgraphInfo(const Settings* settings) {
  return settings != nullptr ? settings->subgraphs.size() : 0;
}

const TfLiteTelemetrySubgraphInfo* TfLiteTelemetryInterpreterSettingsGetSubgraphInfo(const Settings* settings) {
  return settings != nullptr ? settings->subgraphs.data() : nullptr;
}

size_t TfLiteTelemetrySubgraphInfoGetNumQuantizations(TfLiteTelemetrySubgraphInfo* subgraph) {
  return subgraph != nullptr ? subgraph->quantizations.size() : 0;
}

const TfLiteQuantization* TfLiteTelemetrySubgraphInfoGetQuantizations(TfLiteTelemetrySubgraphInfo* subgraph) {
  return subgraph != nullptr ? subgraph->quantizations.data() : nullptr;
}
