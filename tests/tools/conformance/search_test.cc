// Deep quantized partitions, where no bound on the end result could tell right from wrong: through `diff`, `conform`,
// `verify` and the default check, which share one search.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "deputy/conformance/diff/diff.h"
#include "deputy/ops/binary.h"
#include "deputy/ops/random.h"
#include "deputy/ops/unary.h"
#include "network.h"
#include "planted_backend.h"

namespace deputy::test {
namespace {

using accuracy::Verdict;
using conformance::Findings;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kResidual = "large/partition/int8/residual/inverted/18";  // as deep as MobileNetV2

cases::Case case_named(const char* name) { return must(conformance::select_cases({{name}})).at(0); }

std::string faulty(const std::string& option) { return format("'{}':{}:verify_cache=off", FAULTY_PLUGIN, option); }

std::string mutant(const std::string& mutation, const cases::Sample& sample) {
  const Graph& graph = sample.model->graphs[0];
  return format("'{}':mutation={}:tensor='{}':verify_cache=off", MUTANT_PLUGIN, mutation,
                graph.tensors[graph.nodes[graph.nodes.size() / 2].outputs[0]].name);
}

Findings diff_on(const conformance::CheckSettings& settings, const cases::Sample& sample) {
  return must(conformance::diff(settings, sample.model, sample.invokes[0]));
}

Findings diff_on(const std::string& backends, const std::shared_ptr<const Model>& model) {
  conformance::Arrays inputs;
  for (const Array& array : random_inputs(*model, 1)) inputs.push_back({array.type, array.shape, array.bytes});
  return must(conformance::diff({.backends = backends}, model, inputs));
}

std::unique_ptr<Interpreter> quietly(const cases::Sample& sample, const std::string& backends) {
  return must(create_interpreter(sample.model, {.backends = backends, .on_event = [](const Event&) {}}));
}

// The least signal to noise that an application gets in any invoke.
double worst_answer(Interpreter& interpreter, const cases::Sample& sample) {
  const conformance::Invokes expected = must(conformance::run_oracle(Registry(), sample.model, sample.invokes));
  double worst = INFINITY;
  for (size_t i = 0; i < expected.size(); ++i) {
    const conformance::Arrays actual = must(conformance::invoke_on(interpreter, sample.invokes[i]));
    worst = std::min(worst, accuracy::measure(*interpreter.output(0).info, expected[i][0], actual[0]).snr_db);
  }
  return worst;
}

TEST(DeepPartition, NoMutantPasses) {
  const cases::Sample sample = case_named(kResidual).make();
  ASSERT_GT(sample.invokes.size(), 1);
  const double honest = worst_answer(*quietly(sample, "cpu"), sample);
  for (const char* mutation : {"zeros", "stale", "lagging", "interior", "hidden"}) {
    SCOPED_TRACE(mutation);
    const std::string backend = mutant(mutation, sample);
    EXPECT_EQ(diff_on({.backends = backend}, sample).verdict(), Verdict::differ);
    EXPECT_LT(worst_answer(*quietly(sample, backend + ":verify=0"), sample), std::min(honest, 30.0) - 6);
    for (const char* check : {"", ":verify=1"})
      EXPECT_GT(worst_answer(*quietly(sample, backend + check), sample), std::min(honest, 30.0) - 6);
  }
}

TEST(DeepPartition, AReusedResidualIsShrunkToItsBlock) {
  const Findings findings = diff_on({.backends = faulty("fault=residual_reused_early")}, case_named(kResidual).make());
  ASSERT_FALSE(findings.culprits.empty());
  const conformance::Culprit& culprit = findings.culprits[0];
  EXPECT_EQ(culprit.nodes.size(), 5);
  EXPECT_EQ(culprit.submodel.model->graphs[0].nodes.back().code, OpCode::add);
  EXPECT_EQ(must(conformance::diff({.backends = faulty("fault=residual_reused_early")}, culprit.submodel.model,
                                   culprit.submodel.inputs))
                .verdict(),
            Verdict::differ);
}

TEST(DeepPartition, ALongCommandListKeepsAllTheNodesThatItNeeds) {
  const Findings findings = diff_on({.backends = faulty("fault=command_list_of_64")},
                                    case_named("large/partition/int8/chain/conv/70").make());
  ASSERT_EQ(findings.culprits.size(), 1);
  EXPECT_EQ(findings.culprits[0].nodes.size(), 65);
  EXPECT_THAT(findings.culprits[0].verdict.message, HasSubstr("is unwritten"));
}

TEST(DeepPartition, AnHonestStyleIsNotBlamedAndKeepsItsNodes) {
  const cases::Sample sample = case_named(kResidual).make();
  for (const char* style : {"truncating", "true_value", "fused_add"}) {
    SCOPED_TRACE(style);
    const std::string backend = faulty(format("style={}", style));
    EXPECT_NE(diff_on({.backends = backend}, sample).verdict(), Verdict::differ);
    for (const char* check : {"", ":verify=1"}) {
      const auto interpreter = quietly(sample, backend + check);
      worst_answer(*interpreter, sample);
      EXPECT_THAT(placement(*interpreter), testing::Each("faulty"));
    }
  }
}

TEST(DeepPartition, ATruncatingRequantizerShowsInTheMeanError) {
  const Findings findings = diff_on({.backends = faulty("style=truncating")}, case_named(kResidual).make());
  EXPECT_NEAR(std::ranges::min(findings.layers, {}, [](const auto& layer) { return layer.error.mean; }).error.mean,
              -0.5, 0.1);
  EXPECT_LT(findings.outputs.at(0).error->snr_db, 40);
}

// The backend runs in a child process, so it counts in a file.
TEST(DeepPartition, AnHonestBackendCompilesFourTimes) {
  const std::string log = testing::TempDir() + format("compiles-{}", getpid());
  const PlantedBackend planted({.on_call = [&](std::string_view call) {
    if (call == "compile") std::ofstream(log, std::ios::app) << 'c';
  }});
  EXPECT_EQ(diff_on(planted.settings, case_named(kResidual).make()).verdict(), Verdict::agree);
  EXPECT_EQ(std::filesystem::file_size(log), 4);
  std::filesystem::remove(log);
}

// One step in one element of one tensor is within every bound, so only the exact check can object to it.
TEST(Exact, AllowsNoStepUnderVerify) {
  const cases::Sample sample = case_named("FULLY_CONNECTED/int8/rows/16").make();
  const sdk::BackendTable table({.name = "npu",
                                 .options = {{"exact", DEPUTY_OPTION_BOOL, "false", ""}},
                                 .create = [](const sdk::Config&) -> sdk::Created {
                                   struct OffByOne final : sdk::Backend {
                                     Status supports(const sdk::NodeView&) override { return {}; }
                                     sdk::Compiled compile(const sdk::Partition& partition) override {
                                       return sdk::compile_sequence(partition, [](const sdk::NodeView& node) {
                                         sdk::Kernel kernel = must(reference::lower(node));
                                         kernel.run = [right = kernel.run](const sdk::Call& call) {
                                           Status status = right(call);
                                           call.write<int8_t>()[0] ^= 1;
                                           return status;
                                         };
                                         return Result<sdk::Kernel>(kernel);
                                       });
                                     }
                                   };
                                   return std::make_unique<OffByOne>();
                                 }});
  Registry registry;
  must(registry.add_backend(&table));
  for (const auto& [options, runner] :
       {std::pair{":verify=1", "npu"}, {":exact=true:verify=1", "reference"}, {":exact=true", "reference"}}) {
    const auto interpreter = must(create_interpreter(
        sample.model, {.backends = format("npu{}", options), .on_event = [](const Event&) {}}, registry));
    must(conformance::invoke_on(*interpreter, sample.invokes[0]));
    EXPECT_THAT(placement(*interpreter), ElementsAre(runner)) << options;
  }
}

TEST(Tolerances, AResultNearerToTheTruthPassesUnlessItMustBeExact) {
  const std::vector<cases::Case> chosen = must(conformance::select_cases({{"EXP/int16x8"}}));
  const auto faults = [&](bool exact) {
    return std::ranges::count_if(
        must(conformance::run_cases({.backends = faulty("style=true_value"), .accuracy = {exact}}, chosen)),
        &conformance::CaseResult::is_fault);
  };
  EXPECT_EQ(faults(false), 0);
  EXPECT_GT(faults(true), 0);
}

TEST(Tolerances, AWiderBoundHoldsForItsOperatorAndTypeAlone) {
  PlantedBackend planted({.change_kernel = [](const sdk::NodeView&, sdk::Kernel& kernel) {
    kernel.run = [right = kernel.run](const sdk::Call& call) {
      Status status = right(call);
      call.write<int8_t>()[0] ^= 4;
      return status;
    };
  }});
  const auto outcome_with = [&](const accuracy::Tolerance& tolerance) {
    planted.settings.accuracy.tolerances = {tolerance};
    return planted.run_case("FULLY_CONNECTED/int8/rows/16").outcome;
  };
  EXPECT_EQ(outcome_with({"FULLY_CONNECTED", ElementType::int8, 4}), conformance::Outcome::passed);
  EXPECT_EQ(outcome_with({"FULLY_CONNECTED", ElementType::int8, 2}), conformance::Outcome::failed);
  EXPECT_EQ(outcome_with({"FULLY_CONNECTED", ElementType::uint8, 4}), conformance::Outcome::failed);
  EXPECT_EQ(outcome_with({"CONV_2D", ElementType::int8, 4}), conformance::Outcome::failed);
}

TEST(Tolerances, GarbageThatOnlyAWiderBoundAdmitsIsInconclusive) {
  PlantedBackend planted({.run = [](PlantedProgram& program, const sdk::Run& run) {
    std::ranges::fill(bytes_in(run, program.output), std::byte{});
    return Status();
  }});
  planted.settings.accuracy.tolerances = {{"FULLY_CONNECTED", ElementType::int8, 255}};
  EXPECT_EQ(planted.run_case("FULLY_CONNECTED/int8/rows/16").outcome, conformance::Outcome::inconclusive);
}

// A few elements of each sum are some steps off, which the rounding of the next nodes could also explain.
TEST(DeepPartition, ASmallFaultIsNotExcusedAsAPrivateFormat) {
  const PlantedBackend planted({.change_kernel = [](const sdk::NodeView& node, sdk::Kernel& kernel) {
    if (node.node().code != OpCode::depthwise_conv_2d) return;
    kernel.run = [right = kernel.run](const sdk::Call& call) {
      Status status = right(call);
      for (int8_t& value : call.write<int8_t>().first(8)) value ^= 8;
      return status;
    };
  }});
  EXPECT_EQ(diff_on(planted.settings, case_named("large/partition/int8/residual/inverted/2").make()).verdict(),
            Verdict::differ);
}

TEST(Inconclusive, IfNothingWasCompared) {
  Network n;
  const Findings findings = diff_on("example,cpu", n.ending_in({n.add(ops::Tanh{}, {n.floats_in({9})})}));
  EXPECT_EQ(findings.verdict(), Verdict::inconclusive);
  EXPECT_THAT(findings.doubts, ElementsAre(HasSubstr("claimed nothing")));
}

TEST(Inconclusive, IfZerosOrOneAnswerWouldAlwaysPass) {
  for (const auto& [offset, garbage] : {std::pair{0.f, "zeros"}, {5.f, "another input's answer"}}) {
    Network n;
    const int nothing = n.add(ops::Mul{}, {n.floats_in({9}), n.constant<float>({}, {1e-9f})});
    const Findings findings =
        diff_on("cpu", n.ending_in({n.add(ops::Add{}, {nothing, n.constant<float>({}, {offset})})}));
    EXPECT_EQ(findings.verdict(), Verdict::inconclusive);
    EXPECT_THAT(findings.doubts, ElementsAre(HasSubstr(garbage)));
  }
}

TEST(Inconclusive, IfABackendRunsARandomNode) {
  Network n;
  const int noise = n.add(ops::RandomUniform{}, {n.integers({9})}, ops::OutputType{ElementType::float32});
  const Findings findings = diff_on(faulty("fault=none"), n.ending_in({n.add(ops::Add{}, {n.floats_in({9}), noise})}));
  EXPECT_EQ(findings.verdict(), Verdict::inconclusive);
  EXPECT_EQ(findings.layers.size(), 1);
}

// The first node's result is negated where it lies, which only a reader that knows of it undoes.
TEST(Diff, ExcusesAPrivateFormatButNoFaultThatItsReaderHides) {
  const auto findings_if = [](bool reader_knows, OpCode reader) {
    const PlantedBackend planted({.change_kernel = [=](const sdk::NodeView& node, sdk::Kernel& kernel) {
      const bool is_odd = node.node().code == OpCode::tanh || (reader_knows && node.node().code == reader);
      kernel.run = [=, right = kernel.run](const sdk::Call& call) {
        Status status = right(call);
        if (is_odd) std::ranges::transform(call.write<float>(), call.write<float>().begin(), std::negate());
        return status;
      };
    }});
    Network n;
    const int hidden = n.add(ops::Tanh{}, {n.floats_in({9})});
    const int middle = n.add_node({.code = reader}, {hidden}, {{ElementType::float32}})[0];
    const auto model = n.ending_in({n.add(ops::Abs{}, {middle}), n.add(ops::Neg{}, {middle})});
    return must(conformance::diff(planted.settings, model, {data::Array::seeded(ElementType::float32, {9}, 0, 0)}));
  };
  EXPECT_EQ(findings_if(true, OpCode::sin).verdict(), Verdict::agree);
  EXPECT_EQ(findings_if(true, OpCode::sin).notes.size(), 2);
  EXPECT_EQ(findings_if(false, OpCode::sin).verdict(), Verdict::differ);
  EXPECT_EQ(findings_if(false, OpCode::cos).verdict(), Verdict::differ);
}

TEST(Diff, TakesAnOutputThatNothingReads) {
  Network n;
  const int x = n.floats_in({1, 100});
  const auto outputs = n.add_node({.code = OpCode::topk_v2}, {x, n.constant<int32_t>({}, {5})},
                                  {{ElementType::float32}, {ElementType::int32}});
  EXPECT_EQ(diff_on("reference", n.ending_in({outputs[1]})).verdict(), Verdict::agree);
}

// The "compiled" model is one custom operator, which the backend takes for the original's two nodes.
TEST(Diff, ComparesACompiledModelWithItsOriginal) {
  Network n;
  const auto original = n.ending_in({n.add(ops::Neg{}, {n.add(ops::Tanh{}, {n.floats_in({9})})})});
  Model compiled = *original;
  Graph& graph = compiled.graphs[0];
  graph.nodes = {{.custom_name = "npu-program", .inputs = graph.inputs, .outputs = graph.outputs}};

  struct Npu final : sdk::Backend {
    explicit Npu(float wanted) : factor(wanted) {}
    Status supports(const sdk::NodeView&) override { return {}; }
    sdk::Compiled compile(const sdk::Partition& partition) override {
      return sdk::compile_sequence(partition, [&](const sdk::NodeView&) -> Result<sdk::Kernel> {
        return sdk::Kernel{.run = [this](const sdk::Call& call) {
          for (int i = 0; i < 9; ++i) call.write<float>()[i] = factor * std::tanh(call.read<float>(0)[i]);
          return Status();
        }};
      });
    }
    float factor;
  };
  for (const auto& [factor, verdict] :
       {std::pair{-1.f, Verdict::agree}, {-1.01f, Verdict::differ}, {0.f, Verdict::differ}}) {
    const sdk::BackendTable table(
        {.name = "npu", .create = [wanted = factor](const sdk::Config&) { return std::make_unique<Npu>(wanted); }});
    conformance::CheckSettings settings{.backends = "npu"};
    must(settings.registry.add_backend(&table));
    const conformance::Arrays inputs{data::Array::seeded(ElementType::float32, {9}, 0, 0)};
    EXPECT_EQ(
        must(conformance::diff(settings, std::make_shared<Model>(compiled), inputs, {.original = original})).verdict(),
        verdict);
    Network other;
    EXPECT_ERROR(conformance::diff(settings, std::make_shared<Model>(compiled), inputs,
                                   {.original = other.ending_in({other.add(ops::Neg{}, {other.floats_in({8})})})}),
                 "the model's inputs are float32[9], but the original's are float32[8]");
  }
}

}  // namespace
}  // namespace deputy::test
