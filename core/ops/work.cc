#include "deputy/ops/work.h"

#include <algorithm>

namespace deputy::ops {
namespace {

bool is_recurrent(OpCode code) {
  using enum OpCode;
  return code == rnn || code == svdf || code == lstm || code == unidirectional_sequence_rnn ||
         code == bidirectional_sequence_rnn || code == unidirectional_sequence_lstm ||
         code == bidirectional_sequence_lstm;
}

int64_t product(int64_t a, int64_t b) {
  int64_t result = 0;
  return __builtin_mul_overflow(a, b, &result) ? INT64_MAX : result;
}

// Each weight is used once for each row.
int64_t through(const Tensor& rows, const Tensor& weights) {
  const Shape& shape = rows.shape;
  return shape.rank() == 0 ? 0 : product(shape.elements(0, shape.rank() - 1), weights.shape.elements());
}

}  // namespace

int64_t multiply_adds(const Operands& node) {
  using enum OpCode;
  switch (node.node().code) {
    case conv_2d:
    case depthwise_conv_2d:
    case conv_3d:
    case fully_connected: return through(node.output(), node[1]);
    case transpose_conv:
    case conv_3d_transpose: return through(node[2], node[1]);
    case batch_matmul: {
      const Shape& left = node[0].shape;
      const AttributeValue* transposed = node.node().attributes.find("adj_x");
      const bool by_rows = transposed != nullptr && *transposed != AttributeValue(int64_t{0});
      return left.rank() < 2 ? 0 : product(node.output().shape.elements(), left[left.rank() - (by_rows ? 2 : 1)]);
    }
    default: return node.node().custom_name == "Convolution2DTransposeBias" ? through(node[0], node[1]) : 0;
  }
}

double estimated_work(const Operands& node) {
  auto work = static_cast<double>(multiply_adds(node));
  for (int i = 0; i < node.output_count(); ++i) work += static_cast<double>(node.output(i).shape.elements());
  for (int i = 1; is_recurrent(node.node().code) && i < node.size(); ++i) {
    if (node.has(i) && node[i].shape.rank() == 2 && !node[i].is_variable)
      work += static_cast<double>(through(node[0], node[i]));
  }
  return work;
}

int64_t terms_of(const Operands& node) {
  using enum OpCode;
  const auto per = [](int64_t total, int64_t parts) {
    return std::max<int64_t>(total / std::max<int64_t>(parts, 1), 2);
  };
  const auto last = [](const Tensor& tensor) { return tensor.shape.rank() > 0 ? tensor.shape.back() : 1; };
  if (is_recurrent(node.node().code)) return per(node[0].shape.elements(), 1);
  switch (node.node().code) {
    case conv_2d:
    case depthwise_conv_2d:
    case transpose_conv:
    case conv_3d:
    case conv_3d_transpose:
    case fully_connected: return per(node[1].shape.elements(), last(node.output()));
    case batch_matmul: return per(std::max(node[1].shape[node[1].shape.rank() - 2], last(node[1])), 1);
    case mean:
    case sum:
    case reduce_prod: return per(node[0].shape.elements(), node.output().shape.elements());
    case softmax:
    case log_softmax:
    case l2_normalization:
    case local_response_normalization: return per(last(node[0]), 1);
    case average_pool_2d:
    case l2_pool_2d:
    case resize_bilinear: return per(node[0].shape.elements(), int64_t{node[0].shape[0]} * last(node[0]));
    case add_n: return per(node.size(), 1);
    case cumsum:
    case rfft2d:
    case segment_sum:
    case unsorted_segment_sum: return per(node[0].shape.elements(), 1);
    case custom:
      return node.node().custom_name == "Convolution2DTransposeBias"
                 ? per(node[1].shape.elements(), last(node.output()))
                 : 1;
    default: return 1;
  }
}

}  // namespace deputy::ops
