#include "deputy/runtime/execute/profiler.h"

#include "deputy/runtime/host/partition.h"

namespace deputy {

void Profiler::begin(int index, const std::string& backend) {
  summary_ = &report_.partitions[index];
  if (summary_->backend != backend) {
    substitute_ = *summary_;
    substitute_.backend = backend;
    summary_ = &substitute_;
  }
  if (observer_ != nullptr) observer_->begin(overlay_.index(), *summary_);
  partition_ = index;
  spans_before_ = profile_.size();
  began_ = now();
}

void Profiler::end(bool ok) {
  const PartitionSummary& partition = *summary_;
  if (!ok) {
    profile_.resize(spans_before_);
  } else if (profile_.size() == spans_before_) {
    profile_.push_back({partition_, partition.backend, partition.nodes, began_, now()});
  }
  if (observer_ != nullptr) observer_->end(overlay_.index(), partition, std::span(profile_).subspan(spans_before_), ok);
}

void Profiler::on_record(DeputyTimings* self, const char* kernel, const int32_t* nodes, size_t count, int64_t begin,
                         int64_t end) {
  const auto& profiler = static_cast<Profiler&>(*self);
  const int64_t base = profiler.began_;
  profiler.profile_.push_back({profiler.partition_, kernel ? kernel : "",
                               file_nodes_of(profiler.overlay_.graph(), {nodes, count}), base + begin, base + end});
}

}  // namespace deputy
