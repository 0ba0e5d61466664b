#include "remote.h"

#include <algorithm>

#include "deputy/base/abi_errors.h"
#include "deputy/format/writer.h"
#include "transfer.h"

namespace deputy::worker {
namespace {

// The host checks each, as it does a plugin's.
void pass_on(const std::vector<NodeAnswer>& answers, DeputyClaim& claim) {
  for (const NodeAnswer& answer : answers)
    answer.is_accepted != 0 ? claim.accept(&claim, answer.node, answer.group)
                            : claim.decline(&claim, answer.node, answer.reason.c_str());
}

Result<Buffer> read_constant(const DeputyGraph& graph, int tensor) {
  DEPUTY_REQUIRE(tensor >= 0 && static_cast<size_t>(tensor) < graph.tensor_count &&
                     (graph.tensors[tensor]->flags & DEPUTY_TENSOR_CONSTANT) != 0,
                 "tensor {} is not a constant", tensor);
  const DeputyTensor& facts = *graph.tensors[tensor];
  const Tensor sized{.type = static_cast<ElementType>(facts.type),
                     .shape = DEPUTY_TRY(Extent::of(facts.shape).checked())};
  DEPUTY_REQUIRE(bit_width(sized.type) > 0, "tensor {} has no fixed size", tensor);
  ErrorSink sink;
  const auto* data = static_cast<const std::byte*>(graph.constant(&graph, tensor, &sink));
  if (data == nullptr) return sink.status(DEPUTY_FAILED).error();
  return Buffer(data, data + sized.byte_size());
}

Status send_constant(Link& link, const Result<Buffer>& value, const WaitOptions& wait) {
  return value.ok() ? link.send(Value{*value}, wait) : link.send(Failure::of(value.error()), wait);
}

}  // namespace

Remote::Remote(Proxy& proxy, std::shared_ptr<const Model> model, const DeputyConfig& config)
    : proxy_(proxy), model_(std::move(model)), creation_{config.threads, config.flags} {}

Remote::~Remote() {
  Done done;
  if (link_ && link_->ask(Destroy(), done).ok()) proxy_.give_back(std::move(link_));
}

Status Remote::start() {
  in_worker_.reset();
  link_.reset();
  std::unique_ptr<Link> link = DEPUTY_TRY(proxy_.take_link());
  const AlignedBuffer file = DEPUTY_TRY(write_model(*model_));
  Done done;
  DEPUTY_TRY(link->ask(Create{creation_.threads, creation_.flags, file.bytes()}, done));
  link_ = std::move(link);
  return {};
}

// If the worker is gone, starts another and gives it the programs that are in use.
Status Remote::revive() {
  if (link_ && link_->is_alive()) return {};
  if (link_ && link_->is_inherited()) restarts_ = -1;  // a forked child's first worker is no restart
  DEPUTY_REQUIRE(restarts_ < kMostRestarts, "its worker has been restarted {} times, and is given up", kMostRestarts);
  ++restarts_;
  DEPUTY_TRY(start().within("a new worker did not start"));
  for (Program& program : programs_) {
    if (!program.state.ok()) continue;
    Done done;
    Status state = repeat_claim(program.claimed);
    if (state.ok()) state = repeat(program.request, done, *program.claimed);
    if (!link_->is_alive()) return state;
    program.state = std::move(state).within("a new worker did not compile it");
  }
  return {};
}

template <class Request, class Reply>
Status Remote::repeat(const Request& request, Reply& reply, const Claimed& claimed) {
  size_t previews = 0;
  const auto serve = [&](const Frame& question, const WaitOptions& wait) -> Status {
    if (question.kind == Kind::preview) {
      DEPUTY_REQUIRE(previews < claimed.previews.size(), "it asks for more previews than it did before");
      return link_->send(claimed.previews[previews++], wait);
    }
    Constant wanted;
    DEPUTY_TRY(question.read(wanted));
    DEPUTY_REQUIRE(claimed.constants.contains(wanted.tensor), "it asks for other constants than it did before");
    return send_constant(*link_, claimed.constants.at(wanted.tensor), wait);
  };
  return link_->ask(request, reply, {.serve = serve});
}

Status Remote::repeat_claim(const std::shared_ptr<const Claimed>& claimed) {
  if (in_worker_ == claimed) return {};
  NodeAnswers ignored;
  in_worker_.reset();
  DEPUTY_TRY(repeat(claimed->request, ignored, *claimed));
  in_worker_ = claimed;
  return {};
}

Status Remote::answer_constant(const Frame& question, const WaitOptions& wait, const DeputyGraph& graph,
                               Claimed& claimed) {
  Constant wanted;
  DEPUTY_TRY(question.read(wanted));
  DEPUTY_REQUIRE(wanted.tensor >= 0 && static_cast<size_t>(wanted.tensor) < graph.tensor_count,
                 "it asks for tensor {}, which does not exist", wanted.tensor);
  return send_constant(
      *link_, claimed.constants.insert_or_assign(wanted.tensor, read_constant(graph, wanted.tensor)).first->second,
      wait);
}

Status Remote::claim(DeputyClaim& claim) {
  DEPUTY_TRY(revive());
  const DeputyGraph& graph = *claim.graph;
  const auto claimed = std::make_shared<Claimed>();
  claimed->request = {graph.index, {}, {claim.candidates, claim.candidates + claim.candidate_count}};
  for (const DeputyTensor* tensor : std::span(graph.tensors, graph.tensor_count))
    claimed->request.tensors.push_back(
        {Extent::of(tensor->shape), (tensor->flags & DEPUTY_TENSOR_CONSTANT) != 0 ? 1 : 0});

  const auto serve = [&](const Frame& question, const WaitOptions& wait) -> Status {
    if (question.kind == Kind::constant) return answer_constant(question, wait, graph, *claimed);
    Previewing wanted;
    DEPUTY_TRY(question.read(wanted));
    std::vector<Partitions>& previews = claimed->previews;
    DEPUTY_REQUIRE(previews.size() < 64 + 4 * claim.candidate_count, "it asks for previews without end");
    pass_on(wanted.answers, claim);
    const DeputyPartition* const* partitions = nullptr;
    const size_t count = (wanted.commits != 0 ? claim.commit : claim.preview)(&claim, &partitions);
    Partitions& shown = previews.emplace_back();
    for (const DeputyPartition* partition : std::span(partitions, count)) shown.all.push_back(Boundary::of(*partition));
    return link_->send(shown, wait);
  };
  NodeAnswers last;
  in_worker_ = latest_ = claimed;
  DEPUTY_TRY(link_->ask(claimed->request, last, {.serve = serve}));
  pass_on(last.answers, claim);
  return {};
}

Result<Remote::Program*> Remote::compile(DeputyCompile& compile) {
  const DeputyGraph& graph = *compile.graph;
  DEPUTY_REQUIRE(latest_ && latest_->request.graph == graph.index, "it was asked to compile before it claimed");
  DEPUTY_TRY(revive());
  DEPUTY_TRY(repeat_claim(latest_));
  Program program{*this, latest_, {next_program_++, Boundary::of(*compile.partition)}};
  const auto serve = [&](const Frame& question, const WaitOptions& wait) {
    return answer_constant(question, wait, graph, *latest_);
  };
  Done done;
  DEPUTY_TRY(link_->ask(program.request, done, {.serve = serve}));

  const Boundary& partition = program.request.partition;
  program.run.program = program.request.program;
  for (const int tensor : partition.inputs) {
    const uint32_t flags = graph.tensors[tensor]->flags;
    if ((flags & DEPUTY_TENSOR_VARIABLE) != 0) program.variables.push_back(tensor);
    if ((flags & DEPUTY_TENSOR_CONSTANT) != 0) {
      compile.release_constant(&compile, tensor);
    } else {
      program.run.operands.push_back({tensor});
    }
  }
  for (const int tensor : partition.outputs) program.run.operands.push_back({tensor});
  return &programs_.emplace_back(std::move(program));
}

Status Remote::run_once(Program& program, DeputyRun& run) {
  DEPUTY_TRY(revive());
  DEPUTY_TRY(program.state);
  Run& request = program.run;
  const size_t inputs = request.operands.size() - program.request.partition.outputs.size();
  DEPUTY_TRY(pack_run(run, inputs, link_->region(), request));
  Manner manner{.is_cancelled = [&run] { return run.is_cancelled(&run) != 0; }, .usual = program.last_time};
  const bool is_sized = std::ranges::count(request.operands, 0, &Operand::has_place) == 0;
  manner.largest_reply += is_sized ? request.region_size : request.region_size + (uint64_t{1} << 32);
  Ran reply;
  const auto begin = std::chrono::steady_clock::now();
  DEPUTY_TRY(link_->ask(request, reply, manner));
  program.last_time = std::chrono::steady_clock::now() - begin;
  const Status unpacked = unpack_run(request, inputs, program.variables, link_->region(), reply, run);
  return unpacked.ok() ? unpacked : link_->give_up(unpacked.error());
}

// A worker that died may have met bad luck, so a new one gets one try. One that hung has had its time.
Status Remote::run(Program& program, DeputyRun& run) {
  const Status first = run_once(program, run);
  if (first.ok() || !link_ || link_->is_alive() || link_->has_timed_out() || proxy_.is_on_trial()) return first;
  if (run.is_cancelled(&run) != 0) {
    --restarts_;  // that was not its fault
    return first;
  }
  const Status second = run_once(program, run);
  if (second.ok() && DEPUTY_HAS_FIELD(&run, DeputyRun, notify) && run.notify != nullptr)
    run.notify(&run, format("{}, and was restarted", first.error().message()).c_str());
  if (second.ok() || second.error().message() == first.error().message()) return second;
  return second.error().within(format("{}, and then", first.error().message()));
}

void Remote::release(const Program& program) {
  Done done;
  if (link_ && program.state.ok())
    static_cast<void>(link_->ask(Release{program.request.program}, done));  // if it dies, the next call restarts it
  programs_.remove_if([&](const Program& other) { return &other == &program; });
}

}  // namespace deputy::worker
