#include "deputy/ops/detection.h"

#include <cmath>

#include "deputy/ops/custom_options.h"

namespace deputy::ops {
namespace {

using Op = DetectionPostProcess;

constexpr auto kDetectionOptions = std::tuple{
    Field{"max_detections", &Op::max_detections},
    Field{"max_classes_per_detection", &Op::max_classes_per_detection},
    Field{"detections_per_class", &Op::detections_per_class},
    Field{"num_classes", &Op::num_classes},
    Field{"use_regular_nms", &Op::use_regular_nms},
    Field{"nms_score_threshold", &Op::nms_score_threshold},
    Field{"nms_iou_threshold", &Op::nms_iou_threshold},
    Field{"y_scale", &Op::y_scale},
    Field{"x_scale", &Op::x_scale},
    Field{"h_scale", &Op::h_scale},
    Field{"w_scale", &Op::w_scale},
};

Status expect_numbers(const Tensor& tensor, int rank, std::string_view role) {
  DEPUTY_TRY(expect_rank(tensor, rank, role));
  DEPUTY_TRY(expect_type(tensor, {ElementType::float32, ElementType::uint8, ElementType::int8}, role));
  return is_quantized(tensor) ? expect_per_tensor_quantization(tensor, role) : Status();
}

Status expect_valid_options(const Op& op) {
  DEPUTY_REQUIRE(op.max_detections >= 0, "max_detections is {}, but must not be negative", op.max_detections);
  DEPUTY_REQUIRE(op.max_classes_per_detection > 0, "max_classes_per_detection is {}, but must be positive",
                 op.max_classes_per_detection);
  DEPUTY_REQUIRE(op.detections_per_class > 0 || !op.use_regular_nms, "detections_per_class is {}, but must be positive",
                 op.detections_per_class);
  DEPUTY_REQUIRE(op.num_classes > 0, "num_classes is {}, but must be positive", op.num_classes);
  DEPUTY_REQUIRE(op.nms_iou_threshold > 0 && op.nms_iou_threshold <= 1,
                 "nms_iou_threshold is {}, but must be above 0 and at most 1", op.nms_iou_threshold);
  DEPUTY_REQUIRE(op.y_scale != 0 && op.x_scale != 0 && op.h_scale != 0 && op.w_scale != 0,
                 "y_scale, x_scale, h_scale and w_scale must be given, and not be 0");
  return {};
}

}  // namespace

Result<Op> DetectionPostProcess::parse(Bytes options) { return parse_options<Op>(options, kDetectionOptions); }

std::vector<uint8_t> DetectionPostProcess::serialize() const {
  return write_options(options_of(*this, kDetectionOptions));
}

Result<Shapes> DetectionPostProcess::infer(const Operands& in) const {
  DEPUTY_TRY(expect_valid_options(*this));
  DEPUTY_TRY(expect_numbers(in[0], 3, "the box tensor"));
  DEPUTY_TRY(expect_numbers(in[1], 3, "the score tensor"));
  DEPUTY_TRY(expect_numbers(in[2], 2, "the anchor tensor"));
  for (int i = 0; i < arity.outputs; ++i) DEPUTY_TRY(expect_type(in.output(i), {ElementType::float32}, "output"));

  const Shape& boxes = in[0].shape;
  const Shape& scores = in[1].shape;
  const int anchors = in[2].shape[0];
  DEPUTY_REQUIRE(in[2].shape[1] == 4, "anchors have shape {}, but must have 4 columns", in[2].shape);
  DEPUTY_REQUIRE(boxes[0] == 1 && boxes[1] == anchors && boxes[2] >= 4,
                 "boxes have shape {}, but must have [1, {}, 4 or more]", boxes, anchors);
  DEPUTY_REQUIRE(scores[0] == 1 && scores[1] == anchors && (scores[2] == num_classes || scores[2] - 1 == num_classes),
                 "scores have shape {}, but there are {} anchors and {} classes", scores, anchors, num_classes);

  const int64_t dims[] = {1, int64_t{max_detections} * max_classes_per_detection, 4};
  const Shape corners = DEPUTY_TRY(Shape::checked(dims));
  return Shapes{corners, {1, corners[1]}, {1, corners[1]}, Shape{1}};
}

Definitions detection_definitions() { return define_all<DetectionPostProcess>(); }

}  // namespace deputy::ops
