#include "exercise.h"

#include <future>

#include "deputy/base/log.h"
#include "deputy/conformance/harness/fence.h"
#include "deputy/graph/strings.h"
#include "deputy/registry/deputy.h"
#include "dice.h"

namespace deputy::fuzz {
namespace {

// The slowest node that fits, a convolution of the largest tensors, takes some seconds under the sanitizers.
constexpr Limits kLimits{.tensor_bytes = 16 << 10, .memory_bytes = 4 << 20, .nodes = 200, .nesting = 4, .plans = 2};
constexpr auto kLoopTime = std::chrono::milliseconds(5);

// The reference has no need to read past a buffer, so it gets no slack.
const Registry& fenced_backends() {
  static const conformance::FencedBackend cpu(*Registry().find_backend("cpu").value(), "fenced_cpu",
                                              {.on_breach = die_of});
  static const conformance::FencedBackend reference(*Registry().find_backend("reference").value(), "fenced_reference",
                                                    {.slack = 0, .on_breach = die_of});
  static const Registry registry = [] {
    Registry made;
    if (!made.add_backend(&cpu).ok() || !made.add_backend(&reference).ok()) std::abort();
    return made;
  }();
  return registry;
}

uint64_t seed_of(std::string_view text) {
  uint64_t seed = 0;
  for (const uint8_t byte : text) seed = seed * 257 + byte;
  return seed;
}

class Application {
 public:
  explicit Application(std::shared_ptr<const Model> model)
      : model_(std::move(model)), dice_(seed_of(model_->description)) {}

  Status use(bool with_cpu) {
    InterpreterSetup setup{.reuse_memory = !dice_.one_in(8), .limits = kLimits};
    if (with_cpu) setup.backends.push_back(DEPUTY_TRY(start_cpu()));
    setup.backends.push_back(DEPUTY_TRY(create_delegate(model_, {"fenced_reference"}, 1, fenced_backends())));
    interpreter_ = DEPUTY_TRY(Interpreter::create(model_, std::move(setup)));

    Status status = use(*interpreter_);
    for (const Signature& signature : model_->signatures) {
      Result<Runner> runner = interpreter_->signature(signature.key);
      keep_first(status, runner.ok() ? use(*runner) : runner.status());
    }
    return status;
  }

 private:
  static void keep_first(Status& status, const Status& later) {
    if (status.ok()) status = later;
  }

  Result<std::shared_ptr<Backend>> start_cpu() {
    static const std::vector<std::string> instruction_sets = Registry().describe("cpu").devices;
    const BackendChoice choice{"fenced_cpu",
                               {{"isa", dice_.pick(instruction_sets)}, {"fuse", dice_.one_in(8) ? "false" : "true"}}};
    return create_delegate(model_, choice, dice_.one_in(16) ? 2 : 1, fenced_backends());
  }

  // Goes on after a failed invoke, which must leave an interpreter that is still safe to use.
  Status use(Runner& runner) {
    DEPUTY_TRY(runner.allocate_tensors());
    Status status = invoke(runner);
    if (dice_.one_in(4)) keep_first(status, interpreter_->reset_variables());
    if (dice_.one_in(4) && runner.input_count() > 0) {
      const int index = dice_.below(runner.input_count());
      Shape shape = runner.input(index).shape;
      if (shape.rank() > 0) shape[dice_.below(shape.rank())] = dice_.dimension();
      if (!runner.resize_input(index, shape).ok() || !runner.allocate_tensors().ok()) return status;
    }
    keep_first(status, invoke(runner));
    return status;
  }

  // An input may have a value in the file, which lets the mutator steer it.
  Status feed(Runner& runner, int index) {
    const TensorView input = runner.input(index);
    const std::optional<Bytes>& given = input.info->data;
    if (input.info->type == ElementType::string) {
      if (given) return runner.set_strings(index, *given);
      return input.shape.elements() > 1000 ? Status()
                                           : runner.set_strings(index, dice_.strings(input.shape.elements()));
    }
    dice_.fill(input.info->type, input.bytes);
    if (given) std::copy_n(given->begin(), std::min(given->size(), input.bytes.size()), input.bytes.begin());
    if (given && dice_.one_in(4)) dice_.spoil(input.info->type, input.bytes);
    return {};
  }

  Status invoke(Runner& runner) {
    for (int index = 0; index < runner.input_count(); ++index) DEPUTY_TRY(feed(runner, index));
    Profile profile;
    const auto work = [&, into = dice_.one_in(8) ? &profile : nullptr] { return runner.invoke(into); };
    if (model_->graphs.size() == 1) {
      DEPUTY_TRY(work());
    } else {
      auto result = std::async(std::launch::async, work);
      while (result.wait_for(kLoopTime) != std::future_status::ready) interpreter_->cancel();
      DEPUTY_TRY(result.get());
    }
    for (int index = 0; index < runner.output_count(); ++index) DEPUTY_TRY(read(runner.output(index)));
    return {};
  }

  // An application trusts the shape to tell how much it may read.
  static Status read(const TensorView& output) {
    if (output.info->type == ElementType::string) return Strings::parse(output.bytes, output.shape.elements()).status();
    const size_t size = (output.shape.elements() * bit_width(output.info->type) + 7) / 8;
    if (size > output.bytes.size()) std::abort();
    return AlignedBuffer::copy_of(output.bytes).status();
  }

  std::shared_ptr<const Model> model_;
  Dice dice_;
  std::unique_ptr<Interpreter> interpreter_;
};

}  // namespace

void die_of(const Error& breach) {
  log_line(breach.message());
  std::abort();
}

Status exercise(Bytes file) {
  Application application(DEPUTY_TRY(read_model(file)));
  const Status on_cpu = application.use(true);
  const Status on_reference = application.use(false);
  return on_cpu.ok() ? on_reference : on_cpu;
}

}  // namespace deputy::fuzz
