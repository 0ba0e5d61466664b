#include "deputy/conformance/harness/fence.h"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "deputy/abi/tolerance_extension.h"
#include "deputy/base/abi_errors.h"
#include "deputy/conformance/harness/call_timer.h"
#include "deputy/conformance/harness/fenced_program.h"

namespace deputy::conformance {
namespace {

struct Instance {
  const DeputyBackend& inner;
  const Fencing& fencing;
  void* handle = nullptr;
};

// The oracle folds a constant when it is first asked for, which must not count against the backend.
struct FencedGraph : DeputyGraph {
  FencedGraph(const DeputyGraph& original, const TimedCall& timing)
      : DeputyGraph(original), host(&original), call(&timing) {
    constant = [](const DeputyGraph* raw, int32_t tensor, DeputyError* error) {
      const auto& self = *static_cast<const FencedGraph*>(raw);
      const TimedCall::Pause pause(*self.call);
      return self.host->constant(self.host, tensor, error);
    };
    subgraph = [](const DeputyGraph* raw, int32_t wanted) {
      const auto& self = *static_cast<const FencedGraph*>(raw);
      return self.host->subgraph(self.host, wanted);
    };
  }

  const DeputyGraph* host;
  const TimedCall* call;
};

struct FencedClaim : DeputyClaim {
  FencedClaim(DeputyClaim& round, const FencedGraph& fenced) : DeputyClaim(round), host(&round) {
    static constexpr auto host_of = [](DeputyClaim* self) { return static_cast<FencedClaim*>(self)->host; };
    graph = &fenced;
    accept = [](DeputyClaim* self, int32_t node, int32_t group) { host_of(self)->accept(host_of(self), node, group); };
    decline = [](DeputyClaim* self, int32_t node, const char* why) {
      host_of(self)->decline(host_of(self), node, why);
    };
    preview = [](DeputyClaim* self, const DeputyPartition* const** out) {
      return host_of(self)->preview(host_of(self), out);
    };
    commit = [](DeputyClaim* self, const DeputyPartition* const** out) {
      return host_of(self)->commit(host_of(self), out);
    };
  }

  DeputyClaim* host;
};

struct FencedCompile : DeputyCompile {
  FencedCompile(DeputyCompile& request, const FencedGraph& fenced) : DeputyCompile(request), host(&request) {
    graph = &fenced;
    release_constant = [](DeputyCompile* raw, int32_t tensor) {
      const auto& self = *static_cast<FencedCompile*>(raw);
      self.host->release_constant(self.host, tensor);
    };
    offer_in_place = [](DeputyCompile* raw, const DeputyInPlace* offer) {
      auto& self = *static_cast<FencedCompile*>(raw);
      if (self.mistake.ok()) self.mistake = self.add(*offer);
    };
  }

  Status add(const DeputyInPlace& offer) {
    DEPUTY_REQUIRE(
        std::ranges::binary_search(std::span(partition->inputs, partition->input_count), offer.input) &&
            std::ranges::binary_search(std::span(partition->outputs, partition->output_count), offer.output),
        "it offers to run in place from tensor {} to {}, which are not an input and an output of its partition",
        offer.input, offer.output);
    DEPUTY_REQUIRE(std::ranges::count(offers, offer.output, &DeputyInPlace::output) == 0,
                   "it offers twice to run in place for tensor {}", offer.output);
    // No host takes an offer for these.
    const DeputyTensor &input = *graph->tensors[offer.input], &output = *graph->tensors[offer.output];
    if ((input.flags & (DEPUTY_TENSOR_CONSTANT | DEPUTY_TENSOR_VARIABLE)) != 0 || input.shape.rank < 0 ||
        output.shape.rank < 0)
      return {};
    offers.push_back(offer);
    // The host would take an offer that overwrites nothing on every run, and the program's copy would go untested.
    if (offer.byte_count > 0 && host->offer_in_place != nullptr) host->offer_in_place(host, &offer);
    return {};
  }

  DeputyCompile* host;
  std::vector<DeputyInPlace> offers;
  Status mistake;
};

Result<std::unique_ptr<FencedProgram>> compile_fenced(const Instance& instance, DeputyCompile& request) {
  const TimedCall timing(BackendCall::compile);
  const FencedGraph graph(*request.graph, timing);
  FencedCompile fenced(request, graph);
  void* handle = nullptr;
  DEPUTY_TRY(call_across(instance.inner.compile, instance.handle, static_cast<DeputyCompile*>(&fenced), &handle));
  auto program = std::make_unique<FencedProgram>(instance.inner, instance.fencing, handle, fenced, fenced.offers);
  DEPUTY_TRY(fenced.mistake);
  return program;
}

}  // namespace

FencedBackend::FencedBackend(const DeputyBackend& inner, std::string new_name, const Fencing& fencing)
    : DeputyBackend{.struct_size = sizeof(DeputyBackend),
                    .abi_version = DEPUTY_ABI_VERSION,
                    .flags = inner.flags &
                             ~uint32_t{DEPUTY_BACKEND_INLINED_COMPOSITES},  // its users compare subgraph by subgraph
                    .version = inner.version,
                    .option_count = inner.option_count,
                    .options = inner.options,
                    .user_data = this},
      inner_(inner),
      name_(std::move(new_name)),
      fencing_(fencing) {
  name = name_.c_str();
  create = [](void* table, const DeputyConfig* config, void** instance, DeputyError* error) {
    const auto& self = *static_cast<const FencedBackend*>(table);
    auto made = std::make_unique<Instance>(Instance{self.inner_, self.fencing_});
    const TimedCall timing(BackendCall::create);
    const DeputyStatus status = made->inner.create(made->inner.user_data, config, &made->handle, error);
    if (status == DEPUTY_OK) *instance = made.release();
    return status;
  };
  claim = [](void* instance, DeputyClaim* round, DeputyError* error) {
    const auto& self = *static_cast<Instance*>(instance);
    const TimedCall timing(BackendCall::claim);
    const FencedGraph graph(*round->graph, timing);
    FencedClaim fenced(*round, graph);
    return self.inner.claim(self.handle, &fenced, error);
  };
  compile = [](void* instance, DeputyCompile* request, void** program, DeputyError* error) {
    return answer_across(error, [&]() -> Status {
      *program = DEPUTY_TRY(compile_fenced(*static_cast<Instance*>(instance), *request)).release();
      return {};
    });
  };
  run = [](void* program, DeputyRun* host, DeputyError* error) {
    return answer_across(error, [&] { return static_cast<FencedProgram*>(program)->run(*host); });
  };
  release = [](void* program) { delete static_cast<FencedProgram*>(program); };
  destroy = [](void* instance) {
    const std::unique_ptr<Instance> self(static_cast<Instance*>(instance));
    timed(BackendCall::destroy, [&] { self->inner.destroy(self->handle); });
  };
  extension = [](void* table, const char* wanted) -> const void* {
    const DeputyBackend& wrapped = static_cast<const FencedBackend*>(table)->inner_;
    const bool passes = wrapped.extension != nullptr && std::string_view(wanted) == DEPUTY_EXTENSION_TOLERANCES;
    return passes ? wrapped.extension(wrapped.user_data, wanted) : nullptr;
  };
}

}  // namespace deputy::conformance
