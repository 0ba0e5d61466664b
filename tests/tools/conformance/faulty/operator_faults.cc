// Faults that one small node shows, or two.
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <numeric>

#include "wrappers.h"

namespace deputy::faulty {
namespace {

// As in a vendor's plugin, no sanitizer sees it: the fence must.
[[gnu::noinline, gnu::no_sanitize_address]] void stray(std::byte* to) { *to = {}; }

Fault attribute_is_always(const char* name, const When& when, const char* attribute, const AttributeValue& value) {
  return misread(name, when, [=](const Site& site) { set_attribute(site.node(), attribute, value); });
}

void zero(std::vector<int32_t>& zero_points) { std::ranges::fill(zero_points, 0); }

void transpose_last_two(const Call& call) {
  const std::span<float> output = call.write<float>();
  const std::vector<float> values(output.begin(), output.end());
  const int rows = call.output().shape[1], columns = call.output().shape[2];
  for (int i = 0; i < std::ssize(values); ++i) {
    const int plane = i - i % (rows * columns), row = i / columns % rows, column = i % columns;
    output[plane + column * rows + row] = values[i];
  }
}

// Unsigned inputs times weights, added in pairs in 16 bits, as one x86 instruction does.
Status saturating_products(const Call& call, const Step&) {
  const auto input = call.read<int8_t>(0), weights = call.read<int8_t>(1);
  const int units = call[1].shape[0], depth = call[1].shape[1];
  const Quantization &in = call[0].quantization, &out = call.output().quantization;
  for (int i = 0; i < call.output().shape.elements(); ++i) {
    const int8_t *x = &input[i / units * depth], *w = &weights[i % units * depth];
    int64_t total = call.has(2) ? call.read<int32_t>(2)[i % units] : 0;
    for (int k = 0; k < depth; k += 2)
      total += std::clamp((x[k] + 128) * w[k] + (k + 1 < depth ? (x[k + 1] + 128) * w[k + 1] : 0), -32768, 32767);
    total -= (128 + in.zero_point()) * std::accumulate(w, w + depth, int64_t{0});
    const double scale = double{in.scale()} * call[1].quantization.scale(i % units) / out.scale();
    call.write<int8_t>()[i] =
        static_cast<int8_t>(std::clamp(std::round(total * scale) + out.zero_point(), -128.0, 127.0));
  }
  return {};
}

bool feeds_an_add(const Site& site) {
  return site.is(conv_2d) && std::ranges::any_of(site.partition.nodes(), [&](int other) {
           const Node& node = site.partition.graph().node(other).node();
           return node.code == add && std::ranges::count(node.inputs, site.node().outputs[0]) > 0;
         });
}

void drop_bias(const Site& site) { site.node().inputs.resize(2); }

// As if it kept an output that it also reads itself in memory of its own.
Runner forget_consumed_outputs(const sdk::Partition& partition) {
  std::vector<int> consumed;
  std::ranges::copy_if(partition.outputs(), std::back_inserter(consumed),
                       [&](int tensor) { return !readers(partition, tensor).empty(); });
  return [=](const sdk::Run& run, sdk::Program& right) -> Status {
    std::map<int, std::vector<std::byte>> before;
    for (const int tensor : consumed) before[tensor].assign(bytes_of(run, tensor).begin(), bytes_of(run, tensor).end());
    DEPUTY_TRY(right.run(run));
    for (const auto& [tensor, bytes] : before) std::ranges::copy(bytes, bytes_of(run, tensor).begin());
    return {};
  };
}

}  // namespace

std::vector<Fault> operator_faults() {
  const When same_padding = [](const Site& site) {
    return site.is(depthwise_conv_2d) && has_attribute(site, "padding", 0);
  };
  return {
      // Attributes.
      attribute_is_always("dropped_activation", at(conv_2d), kActivation, 0),
      attribute_is_always(
          "relu6_as_relu", [](const Site& site) { return site.is(add) && has_attribute(site, kActivation, 3); },
          kActivation, 1),
      attribute_is_always("ignored_beta", at(softmax, kFloat), "beta", 1.f),
      attribute_is_always("ignored_alpha", at(leaky_relu), "alpha", 0.2f),
      attribute_is_always("ignored_half_pixel_centers", at(resize_bilinear), "half_pixel_centers", 0),
      attribute_is_always("ignored_align_corners", at(resize_nearest_neighbor), "align_corners", 0),
      attribute_is_always("ignored_dilation", same_padding, "dilation_w_factor", 1),
      attribute_is_always("always_approximate_gelu", at(gelu, kFloat), "approximate", 1),

      // Operands.
      misread("ignored_bias", at(depthwise_conv_2d), drop_bias),
      misread("swapped_operands", at(sub, kFloat), [](const Site& site) { std::ranges::reverse(site.node().inputs); }),
      misread("ignored_input_zero_point", at(conv_2d, kInt8),
              [](const Site& site) { zero(site.tensor(site.node().inputs[0]).quantization.zero_points); }),
      misread("ignored_output_zero_point", at(add, kInt8),
              [](const Site& site) { zero(site.tensor(site.node().outputs[0]).quantization.zero_points); }),
      misread("per_channel_as_per_tensor", at(conv_2d, kInt8),
              [](const Site& site) {
                std::vector<float>& scales = site.tensor(site.node().inputs[1]).quantization.scales;
                std::ranges::fill(scales, float{scales[0]});
              }),
      misread("wrong_when_fused", feeds_an_add, drop_bias),

      // Arithmetic and layout.
      around("padding_off_by_one", same_padding, shifted_window),
      after(
          "wrong_rank3_layout",
          [](const Site& site) { return site.is(mul, kFloat) && site.view.output().shape.rank() == 3; },
          transpose_last_two),
      after(
          "broadcast_on_one_side",
          [](const Site& site) { return site.is(maximum, kFloat) && site.view[1].shape == site.view.output().shape; },
          [](const Call& call) {
            const auto first = call.read<float>(0), second = call.read<float>(1);
            for (size_t i = first.size(); i < second.size(); ++i) call.write<float>()[i] = second[i];
          }),
      around(
          "saturating_accumulator",
          [](const Site& site) {
            return site.is(fully_connected, kInt8) && site.view[0].type == kInt8 && site.view[1].type == kInt8 &&
                   has_attribute(site, kActivation, 0);
          },
          saturating_products),
      each_result("fp16_overflow", at(fully_connected, kFloat),
                  [](float x) { return std::abs(x) > 65504 ? x * INFINITY : x; }),
      each_result("silent_fp16", at(conv_2d, kFloat), [](float x) { return to_float(to_float16(x)); }),
      each_result("max_pool_starts_at_zero", at(max_pool_2d, kFloat), [](float x) { return std::max(x, 0.f); }),
      around("only_first_batch", at(average_pool_2d),
             [](const Call& call, const Step& right) {
               return write_only_up_to(call.output().byte_size() / call.output().shape[0], call, right);
             }),

      // Memory.
      around("unwritten_tail", at(logistic),
             [](const Call& call, const Step& right) {
               return write_only_up_to(call.output().byte_size() / 16 * 16, call, right);
             }),
      after("overrun", at(tanh),
            [](const Call& call) { stray(call.write<std::byte>().data() + call.output().byte_size()); }),
      after("underrun", at(tanh), [](const Call& call) { stray(call.write<std::byte>().data() - 1); }),
      after("overwritten_input", at(relu, kFloat),
            [](const Call& call) { std::ranges::copy(call.write<float>(), call.state<float>(0).begin()); }),
      {.name = "consumed_output", .wrap_program = forget_consumed_outputs},

      // Life.
      {"stale_shape",
       {},
       [](const Site& site, Step right) -> Step {
         const size_t size =
             site.first_sizes.try_emplace(site.view.index(), site.view.output().byte_size()).first->second;
         if (!site.is(conv_2d)) return right;
         return [=](const Call& call) { return write_only_up_to(size, call, right); };
       }},
      {"wrong_on_second_invoke",
       {},
       [](const Site& site, Step right) -> Step {
         if (!site.is(mean, kFloat)) return right;
         return
             [=, sums = std::vector<float>(site.view.output().shape.elements())](const Call& call) mutable -> Status {
               DEPUTY_TRY(right(call));
               for (size_t i = 0; i < sums.size(); ++i) call.write<float>()[i] = sums[i] += call.write<float>()[i];
               return {};
             };
       }},
      after("forgotten_state", at(svdf, kFloat), [](const Call& call) { std::ranges::fill(call.state<float>(4), 0); }),
      each_result(
          "wrong_with_threads", [](const Site& site) { return site.is(conv_2d, kFloat) && site.threads > 1; },
          [](float x) { return x / 2; }),
      misread("leak", at(conv_2d),
              [](const Site&) {
                static auto& forgotten = *new std::vector<std::vector<char>>;
                forgotten.emplace_back(100);
              }),
      misread("compile_throws", at(tanh), [](const Site&) { throw std::runtime_error("unsupported after all"); }),
      after("crash", at(tanh), [](const Call&) { std::raise(SIGSEGV); }),
      after("exit", at(tanh),
            [](const Call&) {
              std::fputs("driver: giving up\n", stderr);
              _exit(3);
            }),
      after("hang", at(tanh), [](const Call&) { pause(); }),
  };
}

}  // namespace deputy::faulty
