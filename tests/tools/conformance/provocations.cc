#include "provocations.h"

#include <atomic>
#include <fstream>
#include <thread>

#include "deputy/ops/binary.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/pooling.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/unary.h"
#include "network.h"

namespace deputy::test {
namespace trials {
namespace {

using namespace ops;
using SharedModel = std::shared_ptr<const Model>;

// With `fill`, every byte of the inputs has that value.
Trial on_model(SharedModel (*make)(Network&, bool provoke), std::optional<uint8_t> fill = {}) {
  return [=](const std::string& backend, bool provoke) {
    Network network;
    const SharedModel model = make(network, provoke);
    Arrays inputs = random_inputs(*model, 1);
    if (fill) std::ranges::fill(inputs[0].bytes, std::byte{*fill});
    return distance(must(run(model, inputs, backend)), must(run(model, inputs)));
  };
}

// Sizes.

SharedModel many_channels(Network& n, bool provoke) {
  const int channels = provoke ? 520 : 512;
  Quantization each{std::vector<float>(channels), std::vector<int32_t>(channels)};
  for (int c = 0; c < channels; ++c) each.scales[c] = 0.001f + 1e-5f * c;
  return n.ending_in({n.add(Conv2D{}, {n.bytes_in({1, 2, 2, 4}), n.bytes({channels, 1, 1, 4}, each)})});
}

SharedModel large_output(Network& n, bool provoke) {
  return n.ending_in({n.add(Neg{}, {n.floats_in({provoke ? 513 : 511, 512})})});
}

// Each product is 127 * 127, and 520 of those stay below 2^23.
SharedModel long_sum(Network& n, bool provoke) {
  const int depth = provoke ? 521 : 520;
  const int weights = n.constant({1, depth}, std::vector<int8_t>(depth, 127), Quantization::per_tensor(0.01f, 0));
  return n.ending_in({n.add(FullyConnected{}, {n.bytes_in({1, depth}), weights}, Network::scaled(10))});
}

SharedModel dense_rows(Network& n, int rows) {
  return n.ending_in({n.add(FullyConnected{}, {n.floats_in({rows, 5}), n.floats({3, 5})})});
}

SharedModel many_rows(Network& n, bool provoke) { return dense_rows(n, provoke ? 256 : 255); }

SharedModel long_axis(Network& n, bool provoke) {
  return n.ending_in({n.add(Neg{}, {n.floats_in({provoke ? 65536 : 65535})})});
}

SharedModel many_inputs(Network& n, bool provoke) {
  std::vector<int32_t> inputs(provoke ? 9 : 8);
  for (int32_t& input : inputs) input = n.floats_in({2, 3});
  return n.ending_in({n.add(Concatenation{.axis = -1}, inputs)});
}

// Partitions.

// An inverted residual block. The plain one also gives the block's input to the host.
SharedModel residual_block(Network& n, bool provoke) {
  const int skip = n.pointwise(n.bytes_in({1, 4, 4, 8}), 8);
  const int wide = n.add(DepthwiseConv2D{}, {n.pointwise(skip, 16), n.bytes({1, 3, 3, 16})});
  const int sum = n.add(Add{}, {skip, n.pointwise(wide, 8)});
  return provoke ? n.ending_in({sum}) : n.ending_in({sum, skip});
}

SharedModel long_chain(Network& n, bool provoke) {
  int x = n.floats_in({8});
  for (int node = 0; node < (provoke ? 65 : 64); ++node) x = n.add(Neg{}, {x});
  return n.ending_in({x});
}

// The first layer's weights fill 1 MiB, or a little less.
SharedModel heavy_weights(Network& n, bool provoke) {
  const int units = provoke ? 512 : 511;
  const int x = n.add(FullyConnected{}, {n.floats_in({1, 512}), n.floats({units, 512}, 0.1f)});
  return n.ending_in({n.add(FullyConnected{}, {x, n.floats({4, units})})});
}

// Life.

SharedModel negation() {
  Network n;
  return n.ending_in({n.add(Neg{}, {n.floats_in({8})})});
}

std::unique_ptr<Interpreter> interpreter_on(const SharedModel& model, const std::string& backend) {
  return must(create_interpreter(model, {.backends = backend}));
}

double worst_of_invokes(const SharedModel& model, const std::string& backend, int count) {
  const auto tested = interpreter_on(model, backend), oracle = interpreter_on(model, "reference");
  double worst = 0;
  for (int seed = 0; seed < count; ++seed) {
    const Arrays inputs = random_inputs(*model, seed);
    worst = std::max(worst, distance(must(run(*tested, inputs)), must(run(*oracle, inputs))));
  }
  return worst;
}

double rebind_input(const std::string& backend, bool provoke) {
  const SharedModel model = negation();
  const auto tested = interpreter_on(model, backend);
  const TensorBuffer first = must(TensorBuffer::allocate(32)), second = must(TensorBuffer::allocate(32));
  must(tested->bind_input(0, first));
  must(run(*tested, random_inputs(*model, 1)));
  must(tested->bind_input(0, provoke ? second : first));
  const Arrays inputs = random_inputs(*model, 2);
  return distance(must(run(*tested, inputs)), must(run(model, inputs)));
}

double change_weights(const std::string& backend, bool provoke) {
  Network n;
  const int x = n.floats_in({2, 5});
  const int weights = provoke ? n.floats_in({3, 5}) : n.floats({3, 5});
  return worst_of_invokes(n.ending_in({n.add(FullyConnected{}, {x, weights})}), backend, 2);
}

void invoke_until_cancelled(Interpreter& interpreter) {
  std::atomic<bool> is_done = false;
  std::thread canceller([&] {
    while (!is_done) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      interpreter.cancel();
    }
  });
  Status status;
  while (status.ok()) status = interpreter.invoke();
  is_done = true;
  canceller.join();
  EXPECT_EQ(status.error().code(), ErrorCode::cancelled);
}

// Nearly all of an invoke is spent in the backend. A cancellation can still come outside it, so this tries often.
double cancel_a_run(const std::string& backend, bool provoke) {
  Network n;
  const SharedModel model = n.ending_in({n.pointwise(n.floats_in({1, 16, 16, 32}), 32)});
  const auto tested = interpreter_on(model, backend);
  must(run(*tested, random_inputs(*model, 0)));
  double worst = 0;
  for (int round = 1; round <= 20 && worst == 0; ++round) {
    if (provoke) invoke_until_cancelled(*tested);
    const Arrays inputs = random_inputs(*model, round);
    worst = distance(must(run(*tested, inputs)), must(run(model, inputs)));
  }
  return worst;
}

double invoke_often(const std::string& backend, bool provoke) {
  return worst_of_invokes(negation(), backend, provoke ? 256 : 255);
}

// The allocator's are private, so they do not count.
int shared_mappings() {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) count += line.find(" rw-s ") != std::string::npos ? 1 : 0;
  return count;
}

int open_descriptors() {
  return static_cast<int>(std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}));
}

// The plain use makes interpreters, but compiles and runs nothing.
Trial growth_of(int (*count)()) {
  return [=](const std::string& backend, bool provoke) {
    const SharedModel model = negation();
    worst_of_invokes(model, backend, 1);
    const int before = count();
    for (int cycle = 0; cycle < 10; ++cycle) EXPECT_EQ(worst_of_invokes(model, backend, provoke ? 1 : 0), 0);
    return count() - before;
  };
}

// Public reports.

SharedModel wide_pool(Network& n, bool provoke) {
  const MaxPool2D pool{.stride_h = 2, .stride_w = 2, .filter_h = 2, .filter_w = 2};
  return n.ending_in({n.add(pool, {n.floats_in({1, 2, provoke ? 448 : 224, 2})})});
}

SharedModel many_classes(Network& n, bool provoke) {
  const int scores = n.floats_in({16, provoke ? 1000 : 256});
  return n.ending_in({n.add(ArgMax{}, {scores, n.integers({1})}, OutputType{ElementType::int32})});
}

SharedModel global_average(Network& n, ElementType type, int side) {
  const int x = n.input(type, {1, side, side, 2}, Quantization::per_tensor(0.01f, 0));
  return n.ending_in({n.add(AveragePool2D{.padding = Padding::valid, .filter_h = side, .filter_w = side}, {x})});
}

SharedModel int8_average(Network& n, bool provoke) { return global_average(n, ElementType::int8, provoke ? 17 : 16); }
SharedModel int16_average(Network& n, bool provoke) { return global_average(n, ElementType::int16, provoke ? 17 : 16); }
SharedModel whole_tile(Network& n, bool provoke) { return dense_rows(n, provoke ? 16 : 8); }

SharedModel large_gelu(Network& n, bool provoke) {
  const int x = n.add(Mul{}, {n.floats_in({64}), n.constant<float>({1}, {provoke ? 15.f : 8.f})});
  return n.ending_in({n.add(Gelu{.approximate = true}, {x})});
}

SharedModel masked_scores(Network& n, bool provoke) {
  const int scores = n.floats_in(provoke ? Shape{3, 4, 4} : Shape{1, 3, 4, 4});
  return n.ending_in({n.add(Add{}, {scores, n.floats_in({1, 1, 4, 4})})});
}

SharedModel padded_sequence(Network& n, bool provoke) {
  const int margins =
      provoke ? n.constant<int32_t>({3, 2}, {0, 0, 1, 1, 0, 0}) : n.constant<int32_t>({3, 2}, {0, 0, 0, 0, 1, 1});
  return n.ending_in({n.add(Pad{}, {n.floats_in({2, 3, 4}), margins})});
}

SharedModel broadcast_product(Network& n, bool provoke) {
  const int left = n.floats_in({provoke ? 1 : 3, 2, 4});
  return n.ending_in({n.add(BatchMatMul{}, {left, n.floats_in({provoke ? 3 : 1, 4, 5})})});
}

SharedModel row_filter(Network& n, bool provoke) {
  return n.ending_in({n.add(Conv2D{}, {n.bytes_in({1, 1, 16, 2}), n.bytes({4, 1, provoke ? 4 : 3, 2})})});
}

SharedModel classifier(Network& n, bool provoke) {
  return n.ending_in({n.add(Softmax{}, {n.floats_in(provoke ? Shape{1, 1, 1, 10} : Shape{1, 10})})});
}

SharedModel padded_pool(Network& n, bool provoke) {
  const int padded = n.add(Pad{}, {n.floats_in({1, 4, 4, 3}), n.constant<int32_t>({4, 2}, {0, 0, 1, 1, 1, 1, 0, 0})});
  const int pooled = n.add(MaxPool2D{.padding = Padding::valid, .filter_h = 2, .filter_w = 2}, {padded});
  return provoke ? n.ending_in({pooled}) : n.ending_in({pooled, padded});
}

SharedModel relu_beside_reader(Network& n, bool provoke) {
  const int x = n.pointwise(n.floats_in({1, 3, 3, 4}), 4), positive = n.add(Relu{}, {x});
  return n.ending_in({provoke ? n.add(Add{}, {x, positive}) : positive});
}

SharedModel shared_filter(Network& n, bool provoke) {
  const int x = n.floats_in({1, 3, 3, 4}), filter = n.floats({4, 1, 1, 4});
  const int first = n.add(Conv2D{.activation = Activation::relu}, {x, filter});
  return n.ending_in({n.add(Conv2D{}, {first, provoke ? filter : n.floats({4, 1, 1, 4})})});
}

// The order of two permutations does not matter if one undoes the other.
SharedModel two_transposes(Network& n, bool provoke) {
  const int x = n.add(Transpose{}, {n.floats_in({2, 3, 4}), n.integers({1, 2, 0})});
  return n.ending_in({n.add(Transpose{}, {x, provoke ? n.integers({0, 2, 1}) : n.integers({2, 0, 1})})});
}

SharedModel running_sum(Network& n, bool provoke) {
  const int sum = n.add(Add{}, {n.floats_in({6}), n.floats_in({6})}), result = n.add(Neg{}, {sum});
  return provoke ? n.ending_in({result, sum}) : n.ending_in({result});
}

}  // namespace
}  // namespace trials

std::vector<Provocation> provocations() {
  using namespace trials;
  return {
      {"table_of_512_channels", on_model(many_channels), "large/CONV_2D/int8/pointwise/output_channels/600"},
      {"length_wraps_at_1_mib", on_model(large_output), "large/RELU/int8/bytes/past_20_bits"},
      {"accumulator_of_24_bits", on_model(long_sum, 127), "large/FULLY_CONNECTED/int8/sums/*past_24_bits*"},
      {"rows_in_8_bits", on_model(many_rows), "large/FULLY_CONNECTED/int8/rows/256"},
      {"dimension_in_16_bits", on_model(long_axis), "large/RELU/int8/channels/65536"},
      {"eight_bindings", on_model(many_inputs), "CONCATENATION/int8/parts/9"},
      {"residual_reused_early", on_model(residual_block), "large/partition/int8/residual/inverted/2"},
      {"command_list_of_64", on_model(long_chain), "large/partition/int8/chain/conv/70"},
      {"weight_offset_wraps", on_model(heavy_weights), "large/partition/int8/weights/1152Ki/side_by_side"},
      {"remembered_address", rebind_input, "life/rebind/int8"},
      {"weights_packed_once", change_weights, "FULLY_CONNECTED/float32/run_time"},
      {"broken_by_cancel", cancel_a_run, "life/cancel/int8"},
      {"run_number_in_8_bits", invoke_often, "life/steady/int8"},
      {"leaked_mapping", growth_of(shared_mappings), "life/cycles/int8"},
      {"leaked_descriptor", growth_of(open_descriptors), "life/cycles/int8"},
      {"pool_column_in_8_bits", on_model(wide_pool), "large/MAX_POOL_2D/int8/width/600"},
      {"arg_max_in_8_bits", on_model(many_classes), "large/ARG_MAX/int8/last_axis/600"},
      {"average_in_16_bits", on_model(int8_average, 127), "AVERAGE_POOL_2D/int8/extreme"},
      {"int16_average_overflows", on_model(int16_average, 127), "AVERAGE_POOL_2D/int16x8/extreme"},
      {"tile_of_16_rows", on_model(whole_tile), "FULLY_CONNECTED/float32/rows/16"},
      {"gelu_overflows", on_model(large_gelu), "GELU/float32/far/approximate"},
      {"rank_3_as_batch", on_model(masked_scores), "ADD/*/ranks/3_and_4"},
      {"rank_3_pad_shifted", on_model(padded_sequence), "PAD/float32/margins"},
      {"left_batch_not_broadcast", on_model(broadcast_product), "BATCH_MATMUL/float32/batch"},
      {"even_filter_shifted", on_model(row_filter), "CONV_2D/int8/window/1x4"},
      {"softmax_of_one_pixel", on_model(classifier), "SOFTMAX/float32/thin"},
      {"pad_folded_into_max_pool", on_model(padded_pool), "pattern/pad_max_pool/float32"},
      {"relu_fused_despite_reader", on_model(relu_beside_reader), "pattern/pair/*/conv/relu"},
      {"cache_ignores_activation", on_model(shared_filter), "pattern/twins/*/conv/fused_activation_function"},
      {"transposes_merged_backwards", on_model(two_transposes), "pattern/merge/int8/transposes"},
      {"sum_aliases_operand", on_model(running_sum), "pattern/add_activation/float32/RELU6"},
  };
}

}  // namespace deputy::test
