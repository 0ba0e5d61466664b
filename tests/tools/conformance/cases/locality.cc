#include "locality.h"

#include <cfloat>
#include <cmath>
#include <numeric>
#include <random>

#include "deputy/ops/binary.h"
#include "deputy/ops/convolution.h"
#include "deputy/ops/layout.h"
#include "deputy/ops/matmul.h"

namespace deputy::test {
namespace {

constexpr std::array kPlanted{NAN, INFINITY, -INFINITY, FLT_MAX, -1e9f, 1e6f, 3e3f};

// Of the root mean square of an output. A planted value may move a result by this, beyond its usual error.
constexpr double kLeak = 1e-4;

bool holds_floats(const Array& array) { return array.type == ElementType::float32 && !array.bytes.empty(); }

// All float outputs, one after another. Variables start anew.
std::vector<float> floats_from(Interpreter& interpreter, const Arrays& inputs) {
  must(interpreter.reset_variables());
  std::vector<float> all;
  for (const Array& output : must(run(interpreter, inputs))) {
    if (holds_floats(output)) std::ranges::copy(output.as<float>(), std::back_inserter(all));
  }
  return all;
}

std::unique_ptr<Interpreter> interpreter_for(const Probe& probe, const std::string& backends) {
  const auto on_event = [](const Event& event) { EXPECT_EQ(event.kind, EventKind::claimed_nothing) << event.message; };
  auto interpreter = must(create_interpreter(probe.model, {.backends = backends, .on_event = on_event}));
  for (int i = 0; i < std::ssize(probe.inputs); ++i) must(interpreter->resize_input(i, probe.inputs[i].shape));
  must(interpreter->allocate_tensors());
  return interpreter;
}

// The inputs with each of kPlanted at one place.
std::vector<Arrays> planted_inputs(const Arrays& inputs, std::mt19937& random) {
  size_t input = random() % inputs.size();
  while (!holds_floats(inputs[input])) input = (input + 1) % inputs.size();
  const size_t place = random() % (inputs[input].bytes.size() / sizeof(float));
  std::vector<Arrays> all;
  for (const float value : kPlanted)
    std::memcpy(&all.emplace_back(inputs)[input].bytes[place * sizeof value], &value, sizeof value);
  return all;
}

class Layers : public ops::Builder {
 public:
  int image(const Shape& shape) { return input(ElementType::float32, shape); }

  int weights(const Shape& shape, int terms) {
    const float range = 1 / std::sqrt(static_cast<float>(terms));
    std::vector<float> values(shape.elements());
    for (float& value : values) value = std::uniform_real_distribution(-range, range)(random_);
    return constant(shape, values);
  }

  int conv(int x, int channels, int taps, const ops::Conv2D& op = {}, int groups = 1) {
    const int depth = tensor(x).shape[3] / groups;
    return add(op, {x, weights({channels, taps, taps, depth}, taps * taps * depth), weights({channels}, 4)});
  }

  int depthwise(int x, int taps, int stride) {
    return add(ops::DepthwiseConv2D{.stride_h = stride, .stride_w = stride},
               {x, weights({1, taps, taps, tensor(x).shape[3]}, taps * taps)});
  }

 private:
  std::mt19937 random_{1};
};

}  // namespace

std::vector<Probe> float_cases(std::string_view prefix) {
  std::vector<Probe> probes;
  for (const cases::Case& c : cases::all_cases()) {
    if ((c.types != "float32" && c.types != "fp16_weights") || !c.name().starts_with(prefix)) continue;
    if (c.subject.starts_with("large/")) continue;
    if (c.subject == "pattern/pair" && !c.variant.ends_with("/alone")) continue;  // the others fuse no more
    const cases::Sample sample = c.make();
    Probe probe{c.name(), sample.model};
    for (const data::Array& input : sample.invokes[0]) probe.inputs.push_back({input.type, input.shape, input.bytes});
    // MediaPipe's unpooling takes indices as floats, and refuses a wild one.
    const auto unpools = [](const Node& node) { return node.op_name() == "MaxUnpooling2D"; };
    if (std::ranges::any_of(probe.inputs, holds_floats) && std::ranges::none_of(sample.model->graphs[0].nodes, unpools))
      probes.push_back(std::move(probe));
  }
  return probes;
}

std::vector<Probe> large_layers() {
  std::vector<Probe> probes;
  const auto add = [&](const char* name, const auto& build) {
    Layers layers;
    layers.output(build(layers));
    const auto model = share(layers);
    probes.push_back({name, model, random_inputs(*model, 1)});
  };
  add("winograd/4x4", [](Layers& g) { return g.conv(g.image({2, 15, 18, 35}), 33, 3); });
  add("winograd/4x4/valid", [](Layers& g) {
    return g.conv(g.image({1, 19, 16, 32}), 32, 3, {.padding = ops::Padding::valid});
  });
  add("winograd/2x2", [](Layers& g) { return g.conv(g.image({1, 7, 8, 130}), 131, 3); });
  add("winograd/padded/residual", [](Layers& g) {
    const int padded =
        g.add(ops::Pad{}, {g.image({1, 9, 8, 48}), g.constant<int32_t>({4, 2}, {0, 0, 7, 1, 0, 9, 0, 0})});
    return g.add(ops::Add{}, {g.conv(padded, 35, 3), g.weights({1, 17, 17, 35}, 1)});
  });
  add("grouped", [](Layers& g) { return g.conv(g.image({1, 12, 12, 21}), 15, 3, {}, 3); });
  add("depthwise/5x5", [](Layers& g) { return g.depthwise(g.image({1, 9, 70, 19}), 5, 1); });
  add("inverted_residual", [](Layers& g) {
    return g.conv(g.depthwise(g.conv(g.image({1, 56, 56, 5}), 67, 1), 3, 2), 7, 1);
  });
  add("fully_connected", [](Layers& g) {
    return g.add(ops::FullyConnected{}, {g.image({13, 131}), g.weights({70, 131}, 131)});
  });
  add("batch_matmul", [](Layers& g) {
    return g.add(ops::BatchMatMul{}, {g.image({2, 50, 33}), g.image({2, 33, 67})});
  });
  return probes;
}

int64_t expect_local(const Probe& probe, std::span<const std::string> backends, int places) {
  const auto reference = interpreter_for(probe, "reference");
  const std::vector<float> wanted = floats_from(*reference, probe.inputs);
  double mean_square = 0;
  for (const double value : wanted) mean_square += value * value / static_cast<double>(wanted.size());
  const double leak = kLeak * std::sqrt(mean_square);

  std::vector<std::unique_ptr<Interpreter>> interpreters;
  std::vector<std::vector<float>> usual;
  for (const std::string& list : backends)
    usual.push_back(floats_from(*interpreters.emplace_back(interpreter_for(probe, list)), probe.inputs));
  // A leak is measured from the usual error, which must not itself be garbage.
  for (size_t b = 0; b < backends.size(); ++b) {
    const auto is_near = [&](float got, float right) { return !(std::abs(got - right) > 100 * leak + 1e-5); };
    EXPECT_TRUE(std::ranges::equal(usual[b], wanted, is_near)) << probe.name << " on " << backends[b];
  }

  std::mt19937 random(1);
  int64_t compared = 0;
  for (int place = 0; place < places; ++place) {
    const std::vector<Arrays> trials = planted_inputs(probe.inputs, random);
    std::vector<size_t> untouched(wanted.size());
    std::iota(untouched.begin(), untouched.end(), 0);
    for (const Arrays& inputs : trials) {
      const std::vector<float> changed = floats_from(*reference, inputs);
      std::erase_if(untouched, [&](size_t i) { return changed[i] != wanted[i]; });
    }
    for (size_t b = 0; b < backends.size(); ++b) {
      for (size_t settings = 0; settings < trials.size(); ++settings) {
        const std::vector<float> got = floats_from(*interpreters[b], trials[settings]);
        const auto spoilt = std::ranges::find_if_not(untouched, [&](size_t i) {
          return std::abs(got[i] - wanted[i]) <= std::abs(usual[b][i] - wanted[i]) + leak;
        });
        compared += std::ssize(untouched);
        if (spoilt == untouched.end()) continue;
        ADD_FAILURE() << format("{} on {}: with {} planted, output {} is {}, not {}", probe.name, backends[b],
                                kPlanted[settings], *spoilt, got[*spoilt], wanted[*spoilt]);
        return compared;
      }
    }
  }
  return compared;
}

}  // namespace deputy::test
