// Faults after public reports on other runtimes, compilers and devices. Each has its report's trigger and symptom.
// Where a report gives no cause, the mechanism is ours.
#include <cmath>
#include <numbers>

#include "deputy/ops/layout.h"
#include "deputy/ops/pooling.h"
#include "wrappers.h"

namespace deputy::faulty {
namespace {

// NVDLA hw 356: pooling is right on 224 columns, but on 448 the picture starts again a little past the middle.
void repeat_after_256_columns(const Call& call) {
  const Shape& shape = call.output().shape;
  const int64_t period = std::max<int64_t>(256 / std::get<int64_t>(*call.node().attributes.find("stride_w")), 1);
  const size_t pixel = shape[3] * bit_width(call.output().type) / 8;
  std::byte* const output = call.write<std::byte>().data();
  for (int64_t i = 0; i < shape.elements(0, 3); ++i) {
    if (i % shape[2] >= period) std::copy_n(output + (i - period) * pixel, pixel, output + i * pixel);
  }
}

// PlaidML 1216: ARG_MAX gives 43 for the index 299.
void keep_low_byte(const Call& call) {
  visit_type<int32_t, int64_t>(call.output().type, [&]<class T>(T) {
    for (T& index : call.write<T>()) index %= 256;
  });
}

// Averages again, from what `narrow(sum, count)` leaves of each window's sum, wherever that is not the sum itself.
template <class T>
Fault overflowing_average(const char* name, int64_t (*narrow)(int64_t sum, int64_t count)) {
  return {
      .name = name, .wrap = [=](const Site& site, Step right) -> Step {
        if (!site.is(average_pool_2d, element_type_of<T>())) return right;
        return [=, window = site.view.as<ops::AveragePool2D>()->window(site.view).value()](const Call& call) -> Status {
          DEPUTY_TRY(right(call));
          const auto [ys, xs] = window;
          const int channels = call[0].shape[3];
          const std::span<const T> input = call.read<T>(0);
          const std::span<T> output = call.write<T>();
          for (int i = 0; i < std::ssize(output); ++i) {
            const int pixel = i / channels, row = pixel / xs.output, image = row / ys.output;
            int64_t sum = 0, count = 0;
            for (int tap = 0; tap < ys.taps * xs.taps; ++tap) {
              const int y = ys.at(row % ys.output, tap / xs.taps), x = xs.at(pixel % xs.output, tap % xs.taps);
              if (!ys.inside(y) || !xs.inside(x)) continue;
              sum += input[((image * ys.input + y) * xs.input + x) * channels + i % channels];
              ++count;
            }
            if (narrow(sum, count) != sum) output[i] = static_cast<T>(narrow(sum, count) / count);
          }
          return {};
        };
      }};
}

// CMSIS_5 897, found in review: an int8 average pool adds in 16 bits.
int64_t sum_in_16_bits(int64_t sum, int64_t) { return static_cast<int16_t>(sum); }

// TVM 20298, found in review: the values are multiplied by the window's size before they are added in 32 bits, which
// suffices for 8-bit values but not for int16 in a window of 17 by 17.
int64_t scaled_sum_in_32_bits(int64_t sum, int64_t count) { return static_cast<int32_t>(sum * count) / count; }

// onnxsim 290: a PAD is folded into the max pool after it, whose own padding never wins as those zeros can.
Status pad_with_lowest(const Call& call, const Step& right) {
  DEPUTY_TRY(right(call));
  const ops::Integers margins = DEPUTY_TRY(call.integers(1));
  const Shape &in = call[0].shape, &out = call.output().shape;
  const std::span<float> output = call.write<float>();
  for (int i = 0; i < std::ssize(output); ++i) {
    const int64_t y = i / out[3] / out[2] % out[1] - margins[2], x = i / out[3] % out[2] - margins[4];
    if (y < 0 || y >= in[1] || x < 0 || x >= in[2]) output[i] = std::numeric_limits<float>::lowest();
  }
  return {};
}

// ExecuTorch 6894: a RELU is fused into a convolution whose result another node also reads.
bool has_relu_among_readers(const Site& site) {
  if (!site.is(conv_2d) || !has_attribute(site, kActivation, 0)) return false;
  const int output = site.node().outputs[0];
  return is_interior(site.partition, output) &&
         std::ranges::any_of(readers(site.partition, output),
                             [](const auto& node) { return node.node().code == relu; });
}

// TensorFlow.js 2507: compiled convolutions are cached under a key that lacks the bounds of the activation.
void reuse_cached_convolution(const Site& site) {
  for (const sdk::NodeView& first : readers(site.partition, site.node().inputs[1])) {
    if (first.node().code != conv_2d || first.node().inputs[1] != site.node().inputs[1]) continue;
    if (const AttributeValue* fused = first.node().attributes.find(kActivation))
      set_attribute(site.node(), kActivation, AttributeValue(*fused));
    return;
  }
}

// ONNX 2446: two transposes in a row are merged with their permutations in the wrong order.
Step merge_transposes_backwards(const Site& site, Step right) {
  if (!site.is(transpose) || !is_interior(site.partition, site.node().inputs[0])) return right;
  const sdk::NodeView earlier = *site.partition.graph().producer(site.node().inputs[0]);
  if (!earlier.is<ops::Transpose>() || !earlier.has_value(1) || !site.view.has_value(1)) return right;
  const ops::Permutation first = ops::Transpose().permutation(earlier).value();
  const ops::Permutation second = ops::Transpose().permutation(site.view).value();

  // The wrong result is the right one, transposed once more.
  const Shape& shape = site.view.output().shape;
  ops::Permutation place{}, extra{};
  for (int axis = 0; axis < shape.rank(); ++axis) place[first[second[axis]]] = axis;
  for (int axis = 0; axis < shape.rank(); ++axis) extra[axis] = place[second[first[axis]]];
  const size_t size = bit_width(site.view.output().type) / 8;
  return [=, copy = std::vector<std::byte>(site.view.output().byte_size())](const Call& call) mutable -> Status {
    DEPUTY_TRY(right(call));
    std::ranges::copy(call.write<std::byte>(), copy.begin());
    for (int64_t i = 0; i < shape.elements(); ++i) {
      int64_t from = 0, rest = i;
      for (int axis = shape.rank() - 1; axis >= 0; --axis) {
        from += rest % shape[extra[axis]] * shape.elements(extra[axis] + 1, shape.rank());
        rest /= shape[extra[axis]];
      }
      std::copy_n(copy.data() + from * size, size, call.write<std::byte>().data() + i * size);
    }
    return {};
  };
}

// LiteRT 8599: on the GPU, an ADD whose result is both an output and read again leaves an operand in that output.
Runner alias_sum_to_operand(const sdk::Partition& partition) {
  std::map<int, int> operand_of;
  for (const int index : partition.nodes()) {
    const sdk::NodeView node = partition.graph().node(index);
    const int sum = node.node().outputs[0];
    if (node.node().code != add || node.has_value(0) || node.has_value(1)) continue;
    if (!partition.is_output(sum) || readers(partition, sum).empty()) continue;
    for (const int operand : node.node().inputs) {
      if (!is_interior(partition, operand) && partition.graph().tensor(operand).shape == node.output().shape)
        operand_of[sum] = operand;
    }
  }
  return [=](const sdk::Run& run, sdk::Program& right) -> Status {
    DEPUTY_TRY(right.run(run));
    for (const auto& [sum, operand] : operand_of) std::ranges::copy(bytes_of(run, operand), bytes_of(run, sum).begin());
    return {};
  };
}

// LiteRT 8975: the GPU takes the first axis of [heads, n, n] for the batch, when a mask of [1, 1, n, n] is added.
bool mixes_ranks_3_and_4(const Site& site) {
  if ((!site.is(add) && !site.is(mul)) || site.view.has_value(0) || site.view.has_value(1)) return false;
  const auto is_pair = [](const Shape& scores, const Shape& mask) {
    return scores.rank() == 3 && scores[0] > 1 && mask.rank() == 4 && mask[0] == 1 && mask[1] == 1;
  };
  return is_pair(site.view[0].shape, site.view[1].shape) || is_pair(site.view[1].shape, site.view[0].shape);
}

void repeat_first_head(const Call& call) {
  const std::span<std::byte> output = call.write<std::byte>();
  const size_t head = output.size() / call.output().shape[1];
  for (size_t i = head; i < output.size(); ++i) output[i] = output[i - head];
}

// LiteRT 9272: on the GPU, a PAD of rank 3 on another axis than the last shifts the first axis by one.
bool pads_outer_axis_of_3(const Site& site) {
  if (!site.is(pad) || site.view[0].shape.rank() != 3) return false;
  return site.view.output().shape.elements(0, 2) > site.view[0].shape.elements(0, 2);
}

void shift_first_axis(const Call& call) {
  const std::span<std::byte> output = call.write<std::byte>();
  std::rotate(output.begin(), output.begin() + std::ssize(output) / call.output().shape[0], output.end());
}

// OpenVINO 37499: the GPU takes a matrix product's batch from its first operand, and so computes one slice.
int64_t batches_of(const Shape& shape) { return shape.elements(0, shape.rank() - 2); }

bool broadcasts_left_batch(const Site& site) {
  return site.is(batch_matmul) && batches_of(site.view[0].shape) == 1 && batches_of(site.view.output().shape) > 1;
}

// OpenVINO 19436: on the GPU, a product with 3 columns is right for 1 to 8 rows and wrong for 16. Here a kernel for
// tiles of 16 rows by 4 units forgets the units that fill no tile.
bool has_whole_tiles_of_rows(const Site& site) {
  const Shape& shape = site.view.output().shape;
  return site.is(fully_connected, kFloat) && shape.elements(0, shape.rank() - 1) % 16 == 0;
}

void drop_last_units(const Call& call) {
  const size_t units = call.output().shape.back();
  const std::span<float> output = call.write<float>();
  for (size_t i = 0; i < output.size(); ++i) {
    if (i % units >= units / 4 * 4) output[i] = 0;
  }
}

// ExecuTorch 22323: a driver forms GELU's tanh from two exponentials, which overflow and give NaN.
void gelu_from_exponentials(const Call& call) {
  std::ranges::transform(call.read<float>(0), call.write<float>().begin(), [](float x) {
    const float y = std::sqrt(2 / std::numbers::pi_v<float>) * (x + 0.044715f * x * x * x);
    return x / 2 * (1 + (std::exp(y) - std::exp(-y)) / (std::exp(y) + std::exp(-y)));
  });
}

// ExecuTorch 20558: on XNNPACK, a quantized convolution along one axis with SAME padding is wrong for even filters.
bool has_even_row_filter(const Site& site) {
  return site.is(conv_2d, kInt8) && has_attribute(site, "padding", 0) && site.view[0].shape.elements() > 0 &&
         !site.view.has_value(0) && site.view[1].shape[1] == 1 && site.view[1].shape[2] % 2 == 0;
}

// ONNX Runtime 15949: under NNAPI, the softmax of a classifier's [1, 1, 1, n] runs along an axis of size 1.
bool is_softmax_of_one_pixel(const Site& site) {
  const Shape& shape = site.view.output().shape;
  return site.is(softmax, kFloat) && shape.rank() == 4 && shape.elements(0, 3) == 1;
}

}  // namespace

std::vector<Fault> reported_faults() {
  return {
      // Sizes and values.
      after(
          "pool_column_in_8_bits", [](const Site& site) { return site.is(max_pool_2d) || site.is(average_pool_2d); },
          repeat_after_256_columns),
      after("arg_max_in_8_bits", at(arg_max), keep_low_byte),
      overflowing_average<int8_t>("average_in_16_bits", sum_in_16_bits),
      overflowing_average<int16_t>("int16_average_overflows", scaled_sum_in_32_bits),
      after("tile_of_16_rows", has_whole_tiles_of_rows, drop_last_units),
      after(
          "gelu_overflows",
          [](const Site& site) { return site.is(gelu, kFloat) && has_attribute(site, "approximate", 1); },
          gelu_from_exponentials),

      // Shapes.
      after("rank_3_as_batch", mixes_ranks_3_and_4, repeat_first_head),
      after("rank_3_pad_shifted", pads_outer_axis_of_3, shift_first_axis),
      around("left_batch_not_broadcast", broadcasts_left_batch,
             [](const Call& call, const Step& right) {
               return write_only_up_to(call.output().byte_size() / batches_of(call.output().shape), call, right);
             }),
      around("even_filter_shifted", has_even_row_filter, shifted_window),
      each_result("softmax_of_one_pixel", is_softmax_of_one_pixel, [](float) { return 1.f; }),

      // Rewrites of the graph.
      around(
          "pad_folded_into_max_pool",
          [](const Site& site) { return site.is(pad, kFloat) && only_feeds(site, max_pool_2d); }, pad_with_lowest),
      misread("relu_fused_despite_reader", has_relu_among_readers,
              [](const Site& site) { set_attribute(site.node(), kActivation, 1); }),
      misread("cache_ignores_activation", at(conv_2d), reuse_cached_convolution),
      {.name = "transposes_merged_backwards", .wrap = merge_transposes_backwards},
      {.name = "sum_aliases_operand", .wrap_program = alias_sum_to_operand},
  };
}

}  // namespace deputy::faulty
