// Aliasing changes no bit. The oracle is an interpreter in which every tensor has memory of its own, nothing is inlined
// and nothing is bound. The values are small whole numbers, on which every backend is exact.
#include "deputy/testing/scripted_backend.h"
#include "stateful_graphs.h"

namespace deputy::test {
namespace {

constexpr size_t kMatrixBytes = StatefulGraphs::kBytes;

// $DEPUTY_PROPERTY_SEEDS makes a longer run.
unsigned seed_count() {
  const char* wanted = std::getenv("DEPUTY_PROPERTY_SEEDS");
  return wanted != nullptr ? std::stoul(wanted) : 300;
}

// An application that binds its matrices in every way: not at all, apart, misaligned, on an input, or half on one.
class BindingApplication {
 public:
  BindingApplication(Dice& dice, Interpreter& interpreter) : dice_(dice), interpreter_(interpreter) {}

  void bind_at_random() {
    std::vector<TensorBuffer> unshared;
    for (int i = 1; i < interpreter_.input_count(); ++i) {
      if (dice_.one_in(6)) {
        must(interpreter_.bind_input(i, std::nullopt));
        continue;
      }
      const bool repeats = !unshared.empty() && dice_.one_in(6);
      if (!repeats) unshared.push_back(new_buffer());
      must(interpreter_.bind_input(i, unshared.back()));
    }
    for (int i = 0; i < interpreter_.output_count(); ++i) {
      if (unshared.empty() || dice_.one_in(4)) {
        must(dice_.one_in(2) ? interpreter_.bind_output(i, new_buffer()) : interpreter_.bind_output(i, std::nullopt));
        continue;
      }
      const auto input = unshared.begin() + dice_.below(unshared.size());
      const TensorBuffer half(input->bytes().subspan(kMatrixBytes / 2), std::make_shared<TensorBuffer>(*input));
      must(interpreter_.bind_output(i, dice_.one_in(8) ? half : *input));
      unshared.erase(input);
    }
    for (int i = 1; i < interpreter_.input_count(); ++i) {
      for (float& value : interpreter_.input(i).as<float>()) value = static_cast<float>(dice_.below(99));
    }
  }

  // Leaves the matrices as the last invoke has left them.
  Arrays next_inputs(int rows) {
    must(interpreter_.set_input(0, std::array{dice_.below(rows), dice_.below(4)}));
    return inputs();
  }

  Arrays inputs() const { return all(interpreter_.input_count(), &Runner::input); }
  Arrays outputs() const { return all(interpreter_.output_count(), &Runner::output); }

  // An input must be intact unless an output is bound to some of it.
  bool keeps_inputs(const Arrays& before) const {
    const Arrays now = inputs();
    for (int i = 0; i < interpreter_.input_count(); ++i) {
      const Bytes input = interpreter_.input(i).bytes;
      bool is_written = false;
      for (int o = 0; o < interpreter_.output_count(); ++o) {
        const Bytes output = interpreter_.output(o).bytes;
        is_written =
            is_written || (output.data() < input.data() + input.size() && input.data() < output.data() + output.size());
      }
      if (!is_written && now[i] != before[i]) return false;
    }
    return true;
  }

 private:
  TensorBuffer new_buffer() {
    const TensorBuffer whole = must(TensorBuffer::allocate(2 * kMatrixBytes));
    return dice_.one_in(6) ? TensorBuffer(whole.bytes().subspan(4), std::make_shared<TensorBuffer>(whole)) : whole;
  }

  Arrays all(int count, TensorView (Runner::*view_of)(int) const) const {
    Arrays arrays;
    for (int i = 0; i < count; ++i) {
      const TensorView view = (interpreter_.*view_of)(i);
      arrays.push_back({view.info->type, view.shape, {view.bytes.begin(), view.bytes.end()}});
    }
    return arrays;
  }

  Dice& dice_;
  Interpreter& interpreter_;
};

// Two backends that claim nodes at random. When one is told to fail, it first ruins a part of its output.
class UnreliableBackends {
 public:
  explicit UnreliableBackends(Dice& dice) {
    for (ScriptedBackend& backend : backends_) {
      must(registry_.add_backend(backend.table()));
      backend.group = [salt = dice.below(1000), share = 2 + dice.below(4)](int node) {
        return Dice(salt + node).one_in(share) ? std::nullopt : std::optional(0);
      };
      backend.after_claim = [](sdk::Claim& claim) {
        for (const int node : claim.candidates()) {
          if (claim.graph().node(node).is<ops::Composite>()) claim.decline(node, "it has no kernel for composites");
        }
      };
      backend.before_kernel = [this](int, const sdk::Call& call) { return before(call); };
    }
  }

  std::unique_ptr<Interpreter> interpreter(const std::shared_ptr<const Model>& model, const std::string& list) {
    auto made = must(create_interpreter(model, {.backends = list, .on_event = [](const Event&) {}}, registry_));
    must(made->allocate_tensors());
    return made;
  }

  int kernels_until_failure = -1;
  bool fails_next_update = false;
  int updates_in_place = 0;
  int failures_in_place = 0;

 private:
  Status before(const sdk::Call& call) {
    const bool is_update = call.node().code == OpCode::dynamic_update_slice && call.is_in_place();
    updates_in_place += is_update ? 1 : 0;
    if (kernels_until_failure-- != 0 && !(is_update && std::exchange(fails_next_update, false))) return {};
    const std::span<std::byte> ruined = call.write<std::byte>().first(call.output().byte_size() / 2);
    if (is_update) DEPUTY_TRY(call.will_overwrite(0, ruined.size()));
    if (is_update || !call.is_in_place()) std::ranges::fill(ruined, std::byte{0x7B});
    failures_in_place += is_update ? 1 : 0;
    return Error("it broke down");
  }

  std::array<ScriptedBackend, 2> backends_{ScriptedBackend("a", {}, DEPUTY_BACKEND_INLINED_COMPOSITES),
                                           ScriptedBackend("b", {}, DEPUTY_BACKEND_INLINED_COMPOSITES)};
  Registry registry_;
};

std::unique_ptr<Interpreter> without_aliasing(const std::shared_ptr<const Model>& model) {
  return must(create_interpreter(model, {.backends = "reference", .reuse_memory = false}));
}

struct Coverage {
  int updates_in_place = 0;
  int failures_in_place = 0;
  int invokes_with_copies = 0;
};

void expect_same_bits(unsigned seed, bool with_failures, Coverage& coverage) {
  SCOPED_TRACE(format("seed {}", seed));
  Dice dice(seed);
  const auto model = StatefulGraphs(dice, {}).build();
  UnreliableBackends backends(dice);
  const char* list = std::array{"a,b", "a,cpu", "a:verify=2,b", "cpu", "reference"}[dice.below(with_failures ? 3 : 5)];
  const auto subject = backends.interpreter(model, list);
  const auto oracle = without_aliasing(model);
  BindingApplication application(dice, *subject);
  for (int invoke = 0; invoke < 6; ++invoke) {
    if (invoke % 3 == 0) application.bind_at_random();
    backends.kernels_until_failure = with_failures && dice.one_in(2) ? dice.below(20) : -1;
    backends.fails_next_update = with_failures && dice.one_in(2);
    const Arrays inputs = application.next_inputs(StatefulGraphs::kRows);
    ASSERT_OK(subject->invoke());
    ASSERT_EQ(application.outputs(), must(run(*oracle, inputs))) << "invoke " << invoke << " on " << list;
    ASSERT_TRUE(application.keeps_inputs(inputs));
    coverage.invokes_with_copies += subject->plan().copies.empty() ? 0 : 1;
  }
  if (!with_failures) {
    EXPECT_EQ(std::ranges::count(subject->events(), EventKind::claimed_nothing, &Event::kind),
              std::ssize(subject->events()));
  }
  coverage.updates_in_place += backends.updates_in_place;
  coverage.failures_in_place += backends.failures_in_place;
}

TEST(AliasingProperty, ChangesNoBit) {
  Coverage coverage;
  for (unsigned seed = 0; seed < seed_count() && !HasFailure(); ++seed) expect_same_bits(seed, false, coverage);
  EXPECT_GT(coverage.updates_in_place, 500);
  EXPECT_GT(coverage.invokes_with_copies, 500);
}

TEST(AliasingProperty, ABackendThatFailsHalfwayThroughAnUpdateChangesNoBit) {
  Coverage coverage;
  for (unsigned seed = 0; seed < seed_count() && !HasFailure(); ++seed) expect_same_bits(seed, true, coverage);
  EXPECT_GT(coverage.failures_in_place, 100);
}

// The variables that were assigned before the failure keep their new values, as they do without aliasing.
TEST(AliasingProperty, AnInvokeThatFailsLeavesBoundStateAsItWas) {
  int failures = 0;
  for (unsigned seed = 0; seed < seed_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE(format("seed {}", seed));
    Dice dice(seed);
    const auto model = StatefulGraphs(dice, {.composites = false, .lookups = true}).build();
    const auto subject = must(create_interpreter(model, {.backends = "reference"}));
    const auto oracle = without_aliasing(model);
    ASSERT_OK(subject->allocate_tensors());
    BindingApplication application(dice, *subject);
    application.bind_at_random();
    for (int invoke = 0; invoke < 6; ++invoke) {
      const Arrays inputs = application.next_inputs(3 * StatefulGraphs::kRows / 2);
      const Result<Arrays> expected = run(*oracle, inputs);
      ASSERT_EQ(message_of(subject->invoke()), message_of(expected));
      ASSERT_EQ(expected.ok() ? application.outputs() : application.inputs(), expected.ok() ? *expected : inputs);
      failures += expected.ok() ? 0 : 1;
    }
  }
  EXPECT_GT(failures, 100);
}

}  // namespace
}  // namespace deputy::test
