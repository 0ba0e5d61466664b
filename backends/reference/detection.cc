#include "deputy/ops/detection.h"

#include <tuple>

#include "deputy/reference/box.h"
#include "deputy/reference/kernel.h"
#include "deputy/reference/quantization.h"

namespace deputy::reference {
namespace {

using PostProcess = ops::DetectionPostProcess;

struct Candidate {
  float score;
  int label;
  int anchor;
};

struct Detection : Candidate {
  Box box;
};

// A higher score wins, then the earlier class, then the earlier anchor.
bool is_better(const Candidate& a, const Candidate& b) {
  return std::tie(b.score, a.label, a.anchor) < std::tie(a.score, b.label, b.anchor);
}

// An input as real numbers, in rows of its last axis: one for each anchor.
class Table {
 public:
  Table(const Call& call, int input, int first_column = 0)
      : tensor_(call[input]), data_(call.read<std::byte>(input).data()), first_column_(first_column) {}

  float at(int anchor, int column) const { return largest(anchor, column, 1); }

  // Of `count` columns. Dequantizing keeps the order, so it can wait until the end.
  float largest(int anchor, int column, int count) const {
    const int64_t first = int64_t{anchor} * tensor_.shape.back() + first_column_ + column;
    if (tensor_.type == ElementType::float32) return largest_stored<float>(first, count);
    const bool is_signed = tensor_.type == ElementType::int8;
    return Affine(tensor_).real(is_signed ? largest_stored<int8_t>(first, count)
                                          : largest_stored<uint8_t>(first, count));
  }

 private:
  template <class T>
  T largest_stored(int64_t first, int count) const {
    const T* values = reinterpret_cast<const T*>(data_) + first;
    T result = values[0];
#pragma omp simd reduction(max : result)
    for (int i = 1; i < count; ++i) result = values[i] > result ? values[i] : result;
    return result;
  }

  const Tensor& tensor_;
  const std::byte* data_;
  int first_column_;
};

// The sizes of the detector's two lists.
size_t candidate_capacity(const PostProcess& op, const Operands& in) {
  return std::max(in[2].shape[0], op.num_classes);
}
size_t detection_capacity(const PostProcess& op) { return 2 * static_cast<size_t>(op.max_detections); }

class Detector {
 public:
  Detector(const PostProcess& op, const Call& call)
      : op_(op),
        call_(call),
        encodings_(call, 0),
        scores_(call, 1, call[1].shape.back() - op.num_classes),
        anchors_(call, 2),
        workspace_(call),
        candidates_(workspace_.take<Candidate>(candidate_capacity(op, call))),
        detections_(workspace_.take<Detection>(detection_capacity(op))) {}

  // Each box competes once, with its best score, and is then reported with its best classes.
  size_t detect_across_classes() {
    const size_t count = suppress(0, op_.num_classes, detections_.first(op_.max_detections));
    const std::span<Candidate> classes = candidates_.first(op_.num_classes);
    const int reported = std::min(op_.max_classes_per_detection, op_.num_classes);
    for (size_t d = 0; d < count; ++d) {
      const int anchor = detections_[d].anchor;
      for (int label = 0; label < op_.num_classes; ++label) {
        const float score = scores_.at(anchor, label);
        classes[label] = {std::isnan(score) ? -INFINITY : score, label, anchor};
      }
      std::partial_sort(classes.begin(), classes.begin() + reported, classes.end(), is_better);
      for (int k = 0; k < reported; ++k)
        report(d * op_.max_classes_per_detection + k, {classes[k], detections_[d].box});
    }
    return count;
  }

  // Boxes suppress only those of their own class, and the best of all classes are reported.
  size_t detect_by_class() {
    const size_t limit = op_.max_detections;
    size_t count = 0;
    for (int label = 0; label < op_.num_classes; ++label) {
      count += suppress(label, 1, detections_.subspan(count, std::min<size_t>(op_.detections_per_class, limit)));
      std::ranges::sort(detections_.first(count), is_better);
      count = std::min(count, limit);
    }
    for (size_t d = 0; d < count; ++d) report(d, detections_[d]);
    return count;
  }

 private:
  // Fills `kept`, best first, with the boxes that overlap no better one too much. Returns how many there are.
  size_t suppress(int first_label, int labels, std::span<Detection> kept) {
    const auto first = candidates_.begin();
    auto last = first;
    for (int anchor = 0, anchors = call_[2].shape[0]; anchor < anchors; ++anchor) {
      const float score = scores_.largest(anchor, first_label, labels);
      if (score >= op_.nms_score_threshold) *last++ = {score, first_label, anchor};
    }

    // A heap, because few of the candidates are ever looked at.
    const auto is_worse = [](const Candidate& a, const Candidate& b) { return is_better(b, a); };
    std::make_heap(first, last, is_worse);
    size_t count = 0;
    for (; last != first && count < kept.size(); std::pop_heap(first, last--, is_worse)) {
      const Box box = decode(first->anchor);
      const auto overlaps = [&](const Detection& better) {
        return intersection_over_union(better.box, box) > op_.nms_iou_threshold;
      };
      if (std::ranges::none_of(kept.first(count), overlaps)) kept[count++] = {*first, box};
    }
    return count;
  }

  // An encoding moves the anchor's centre by a share of its size, and scales that size exponentially.
  Box decode(int anchor) const {
    const auto edges = [&](int axis, double shift_scale, double size_scale) {
      const double size = anchors_.at(anchor, axis + 2);
      const auto centre =
          static_cast<float>(encodings_.at(anchor, axis) / shift_scale * size + anchors_.at(anchor, axis));
      const auto half = static_cast<float>(0.5 * std::exp(encodings_.at(anchor, axis + 2) / size_scale) * size);
      return std::pair(centre - half, centre + half);
    };
    const auto [top, bottom] = edges(0, op_.y_scale, op_.h_scale);
    const auto [left, right] = edges(1, op_.x_scale, op_.w_scale);
    return {top, left, bottom, right};
  }

  void report(size_t slot, const Detection& detection) const {
    call_.write<Box>(0)[slot] = detection.box;
    call_.write<float>(1)[slot] = static_cast<float>(detection.label);
    call_.write<float>(2)[slot] = detection.score;
  }

  const PostProcess& op_;
  const Call& call_;
  Table encodings_;
  Table scores_;
  Table anchors_;
  Workspace workspace_;
  std::span<Candidate> candidates_;
  std::span<Detection> detections_;
};

Status detect(const PostProcess& op, const Call& call) {
  for (int output = 0; output < 3; ++output) std::ranges::fill(call.write<float>(output), 0.0f);
  Detector detector(op, call);
  const size_t count = op.use_regular_nms ? detector.detect_by_class() : detector.detect_across_classes();
  call.write<float>(3)[0] = static_cast<float>(count);
  return {};
}

size_t workspace_size(const PostProcess& op, const Operands& in) {
  return Workspace::size_of<Candidate>(candidate_capacity(op, in)) +
         Workspace::size_of<Detection>(detection_capacity(op));
}

}  // namespace

Entries detection_kernels() { return {entry<PostProcess>({{takes<float()>, detect, workspace_size}})}; }

}  // namespace deputy::reference
