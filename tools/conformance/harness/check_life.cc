#include "deputy/conformance/harness/check_life.h"

#include <algorithm>
#include <array>
#include <future>

#include "deputy/conformance/harness/fenced_invoke.h"
#include "deputy/conformance/harness/growth.h"

namespace deputy::conformance {
namespace {

constexpr int kInterpreters = 4;
constexpr int kThreadsEach = 3;
constexpr int kInterpretersToWarmUp = 10;
constexpr int kInvokesToWarmUp = 100;  // with the first round, that is more than an 8-bit counter holds

Verdict failed_with(Verdict verdict, std::string message) {
  verdict.outcome = Outcome::failed;
  verdict.message = std::move(message);
  return verdict;
}

Result<Verdict> check_concurrently(const TestedBackends& tested, const cases::Sample& sample) {
  std::vector<std::future<Result<Verdict>>> running;
  for (int i = 0; i < kInterpreters; ++i)
    running.push_back(std::async(std::launch::async,
                                 [&] { return check_model(tested, sample.model, sample.invokes, kThreadsEach); }));
  Verdict worst;
  for (auto& future : running) {
    const Verdict verdict = DEPUTY_TRY(future.get());
    if (!worst.is_fault()) worst = verdict;
  }
  return worst;
}

Result<Verdict> check_cycles(const TestedBackends& tested, const cases::Sample& sample) {
  Verdict verdict;
  const auto leak = DEPUTY_TRY(find_leak(kInterpretersToWarmUp, "interpreter", [&]() -> Result<bool> {
    verdict = DEPUTY_TRY(check_model(tested, sample.model, sample.invokes, tested.settings().threads));
    return !verdict.is_fault() && !verdict.backend.empty();
  }));
  return leak ? failed_with(verdict, *leak) : verdict;
}

// The other model has the same nodes, indices and shapes, and so all that a cache of packed weights might be keyed by.
Result<Verdict> check_beside_another(const TestedBackends& tested, const cases::Sample& sample) {
  const auto other = std::make_shared<Model>(*sample.model);
  for (Tensor& tensor : other->graphs[0].tensors) {
    if (!tensor.data || tensor.shape.rank() < 2) continue;
    std::vector<std::byte> weights(tensor.data->begin(), tensor.data->end());
    std::rotate(weights.begin(), weights.begin() + bit_width(tensor.type) / 8, weights.end());
    tensor.data = DEPUTY_TRY(other->keep(weights));
  }
  const auto neighbour = DEPUTY_TRY(tested.start(other, tested.settings().threads));
  const Result<Arrays> before = invoke_on(*neighbour, sample.invokes[0]);
  const Verdict verdict = DEPUTY_TRY(check_model(tested, sample.model, sample.invokes, tested.settings().threads));
  const Result<Arrays> after = invoke_on(*neighbour, sample.invokes[0]);
  if (verdict.is_fault() || !before.ok()) return verdict;
  if (!after.ok()) return failed_with(verdict, "another model then fails: " + after.error().message());
  for (int i = 0; i < std::ssize(*after); ++i) {
    const accuracy::Bound bound = tested.accuracy().bound(*neighbour->output(i).info);
    if (compare((*before)[i], (*after)[i], bound).ok()) continue;
    return failed_with(verdict,
                       format("another model's output {} then {}", i, explain((*before)[i], (*after)[i], bound)));
  }
  return verdict;
}

// An application with two interpreters on the backends: one that it uses in a special way, and one that gets the same
// inputs in plain use. Every error is a fault of the backends.
class TwinUse {
 public:
  static Result<TwinUse> start(const TestedBackends& tested, const cases::Sample& sample) {
    TwinUse use(tested.accuracy(), sample.invokes);
    use.special_ = DEPUTY_TRY(tested.start(sample.model, tested.settings().threads));
    use.plain_ = DEPUTY_TRY(tested.start(sample.model, tested.settings().threads));
    DEPUTY_TRY(use.special_->allocate_tensors());
    return use;
  }

  Status repeat();
  Status rebind();
  Status share();
  Status cancel();

 private:
  TwinUse(const Accuracy& accuracy, const Invokes& invokes) : accuracy_(accuracy), invokes_(invokes) {}

  static Result<Arrays> invoke_without_fallback(Interpreter& interpreter, const Arrays& inputs) {
    Result<Arrays> outputs = invoke_on(interpreter, inputs);
    if (const std::optional<Event> failure = first_failure(interpreter)) return Error("{}", failure->message);
    return outputs;
  }

  Status expect_same(const Arrays& expected, const Arrays& actual) const {
    for (int i = 0; i < std::ssize(actual); ++i) {
      // A device need not add in the same order each time.
      const accuracy::Bound bound = accuracy_.bound(*special_->output(i).info);
      DEPUTY_REQUIRE(compare(expected[i], actual[i], bound).ok(), "output {} {}", i,
                     explain(expected[i], actual[i], bound));
    }
    return {};
  }

  Status expect_as_in_plain_use(const Arrays& inputs, const Arrays& outputs) {
    return expect_same(DEPUTY_TRY(invoke_without_fallback(*plain_, inputs)), outputs);
  }

  Status invoke_both(const Arrays& inputs) {
    return expect_as_in_plain_use(inputs, DEPUTY_TRY(invoke_without_fallback(*special_, inputs)));
  }

  const Accuracy& accuracy_;
  const Invokes& invokes_;
  std::unique_ptr<Interpreter> special_, plain_;
};

// The model has no state, so the plain interpreter need not run along.
Status TwinUse::repeat() {
  Invokes expected;
  for (const Arrays& inputs : invokes_) expected.push_back(DEPUTY_TRY(invoke_without_fallback(*plain_, inputs)));
  size_t count = 0;
  const auto invoke_next = [&](size_t which) -> Status {
    return expect_same(expected[which], DEPUTY_TRY(invoke_without_fallback(*special_, invokes_[which])));
  };
  const auto leak = DEPUTY_TRY(find_leak(kInvokesToWarmUp, "invoke", [&]() -> Result<bool> {
    const size_t which = count++ % invokes_.size();
    DEPUTY_TRY(invoke_next(which).within("on invoke {}", count));
    return true;
  }));
  DEPUTY_REQUIRE(!leak, "{}", *leak);
  return {};
}

Status TwinUse::rebind() {
  // Which of its three buffers each input and each output has. Both move, both return, only one moves, or neither.
  constexpr std::array kTurns{std::pair{0, 0}, std::pair{1, 1}, std::pair{0, 0}, std::pair{0, 1},
                              std::pair{2, 1}, std::pair{1, 2}, std::pair{1, 2}, std::pair{0, 0}};
  using Buffers = std::vector<TensorBuffer>;
  const auto three_for = [](const TensorView& tensor) -> Result<Buffers> {
    Buffers buffers;
    while (buffers.size() < 3) buffers.push_back(DEPUTY_TRY(TensorBuffer::allocate(tensor.bytes.size())));
    return buffers;
  };
  const auto fit = [](const Buffers& a, const Buffers& b) { return a[0].bytes().size() == b[0].bytes().size(); };
  std::vector<Buffers> for_inputs, for_outputs;
  for (int i = 0; i < special_->input_count(); ++i) for_inputs.push_back(DEPUTY_TRY(three_for(special_->input(i))));
  for (int i = 0; i < special_->output_count(); ++i) for_outputs.push_back(DEPUTY_TRY(three_for(special_->output(i))));

  for (size_t turn = 0; turn < invokes_.size(); ++turn) {
    Arrays inputs = invokes_[turn];
    // After those turns an input and an output change places, as in double buffering. Then two inputs have one buffer.
    if (turn == kTurns.size() && fit(for_inputs[0], for_outputs[0])) std::swap(for_inputs[0], for_outputs[0]);
    if (turn > kTurns.size() && inputs.size() > 1 && fit(for_inputs[0], for_inputs[1])) {
      for_inputs[1] = for_inputs[0];
      inputs[1].bytes = inputs[0].bytes;
    }
    const auto [in, out] = kTurns[turn % kTurns.size()];
    for (int i = 0; i < special_->input_count(); ++i) DEPUTY_TRY(special_->bind_input(i, for_inputs[i][in]));
    for (int i = 0; i < special_->output_count(); ++i) DEPUTY_TRY(special_->bind_output(i, for_outputs[i][out]));
    DEPUTY_TRY(invoke_both(inputs).within("on invoke {}, with other buffers bound", turn + 1));
  }
  return {};
}

// The buffer keeps its value from one invoke to the next, as a cache does, but every third starts afresh.
Status TwinUse::share() {
  const TensorBuffer buffer = DEPUTY_TRY(TensorBuffer::allocate(special_->input(0).bytes.size()));
  DEPUTY_TRY(special_->bind_input(0, buffer));
  DEPUTY_TRY(special_->bind_output(0, buffer));
  for (size_t turn = 0; turn < invokes_.size(); ++turn) {
    Arrays inputs = invokes_[turn];
    if (turn % 3 != 0) inputs[0].bytes.assign(buffer.bytes().begin(), buffer.bytes().end());
    DEPUTY_TRY(invoke_both(inputs).within("on invoke {}, with one buffer as input and output", turn + 1));
  }
  return {};
}

// The very first run is cancelled at its first poll. Later ones are at their last poll, and then ever earlier.
Status TwinUse::cancel() {
  int polls = 0;  // in a whole invoke
  for (int turn = 0; turn < std::ssize(invokes_); ++turn) {
    const bool is_cancelled = turn % 2 == 0;
    const int poll = std::max(polls - 1, 0) * std::max(4 - turn / 2, 0) / 3;
    const Result<Arrays> outputs = [&] {
      FencedInvoke invoke;
      if (is_cancelled) invoke.cancel_at(poll, [&] { special_->cancel(); });
      Result<Arrays> result = invoke_without_fallback(*special_, invokes_[turn]);
      if (!is_cancelled) polls = invoke.polls();
      return result;
    }();
    if (is_cancelled && !outputs.ok() && outputs.error().code() == ErrorCode::cancelled) continue;
    Status status = outputs.ok() ? expect_as_in_plain_use(invokes_[turn], *outputs) : outputs.status();
    DEPUTY_TRY(std::move(status).within("on invoke {}, {}", turn + 1,
                                        is_cancelled ? "which was cancelled" : "after a cancelled one"));
  }
  return {};
}

Result<Verdict> check_use(const TestedBackends& tested, const cases::Sample& sample, Status (TwinUse::*use)()) {
  Verdict verdict = DEPUTY_TRY(check_model(tested, sample.model, sample.invokes, tested.settings().threads));
  if (verdict.is_fault() || verdict.backend.empty()) return verdict;
  Result<TwinUse> twins = TwinUse::start(tested, sample);
  const Status status = twins.ok() ? (*twins.*use)() : twins.status();
  if (status.ok()) return verdict;
  verdict.invoke = static_cast<int>(sample.invokes.size()) - 1;  // so that a reproducer has all of them
  return failed_with(verdict, status.error().message());
}

}  // namespace

Result<Verdict> check_life(const TestedBackends& tested, const cases::Sample& sample, cases::Life life) {
  switch (life) {
    case cases::Life::threads: return check_concurrently(tested, sample);
    case cases::Life::cycles: return check_cycles(tested, sample);
    case cases::Life::steady: return check_use(tested, sample, &TwinUse::repeat);
    case cases::Life::rebind: return check_use(tested, sample, &TwinUse::rebind);
    case cases::Life::shared: return check_use(tested, sample, &TwinUse::share);
    case cases::Life::cancel: return check_use(tested, sample, &TwinUse::cancel);
    case cases::Life::neighbour: return check_beside_another(tested, sample);
    case cases::Life::once: break;
  }
  return check_model(tested, sample.model, sample.invokes, tested.settings().threads);
}

}  // namespace deputy::conformance
