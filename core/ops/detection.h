// The last stage of an SSD object detector: decodes boxes and suppresses those that overlap a better one.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Inputs: box encodings [1, anchor, 4 or more], scores [1, anchor, class] with or without a background class in front,
// and anchors [anchor, 4] as centre y, centre x, height and width.
// Outputs, all float32: boxes [1, slot, 4] as top, left, bottom and right; classes [1, slot]; scores [1, slot]; and the
// number of detections [1]. There are max_detections * max_classes_per_detection slots.
struct DetectionPostProcess {
  static constexpr Identity id{OpCode::custom, "", "TFLite_Detection_PostProcess"};
  static constexpr Arity arity{.inputs = 3, .outputs = 4};
  static constexpr Traits traits = kOnePass;

  int max_detections = 0;
  int max_classes_per_detection = 1;
  int detections_per_class = 100;
  int num_classes = 0;
  bool use_regular_nms = false;  // suppress within each class, in place of once by each box's best score
  float nms_score_threshold = 0;
  float nms_iou_threshold = 0;
  float y_scale = 0;
  float x_scale = 0;
  float h_scale = 0;
  float w_scale = 0;

  // The options are a FlexBuffers map.
  static Result<DetectionPostProcess> parse(Bytes options);
  std::vector<uint8_t> serialize() const;

  Result<Shapes> infer(const Operands& in) const;
};

Definitions detection_definitions();

}  // namespace deputy::ops
