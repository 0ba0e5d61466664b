#include "deputy/remote/client/instance.h"

#include <algorithm>

#include "deputy/base/abi_errors.h"
#include "deputy/remote/client/transfer.h"
#include "deputy/sdk/backend.h"

namespace deputy::remote {
namespace {

// The host checks each answer, as it does those of any plugin.
void forward_answers(const std::vector<NodeAnswer>& answers, DeputyClaim& claim) {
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
                     .shape = DEPUTY_TRY(WireShape::of(facts.shape).checked())};
  DEPUTY_REQUIRE(bit_width(sized.type) > 0, "tensor {} has no fixed size", tensor);
  ErrorSink sink;
  const auto* data = static_cast<const std::byte*>(graph.constant(&graph, tensor, &sink));
  if (data == nullptr) return sink.status(DEPUTY_FAILED).error();
  return Buffer(data, data + sized.byte_size());
}

Status send_constant(Connection& connection, const Result<Buffer>& value, const WaitOptions& wait) {
  return value.ok() ? connection.send(ConstantValue{*value}, wait) : connection.send(Failure::of(value.error()), wait);
}

}  // namespace

Instance::Instance(Proxy& proxy, const DeputyConfig& config)
    : proxy_(proxy),
      model_(static_cast<const DeputyModelExtension*>(sdk::Config(config).extension(DEPUTY_EXTENSION_MODEL))),
      creation_{config.threads, config.flags} {}

Instance::~Instance() {
  Done done;
  if (connection_ && connection_->call(Destroy(), done).ok()) proxy_.give_back(std::move(connection_));
}

Status Instance::start() {
  in_worker_.reset();
  connection_.reset();
  std::unique_ptr<Connection> connection = DEPUTY_TRY(proxy_.take_connection());
  const Bytes file = DEPUTY_TRY(sdk::read_model_file(model_));
  Done done;
  const Status created = connection->call(Create{creation_.threads, creation_.flags, file}, done);
  model_->release_file(model_);
  DEPUTY_TRY(created);
  connection_ = std::move(connection);
  return {};
}

// If the worker is gone, starts another and gives it the programs that are in use.
Status Instance::ensure_worker() {
  if (connection_ && connection_->is_alive()) return {};
  if (connection_ && connection_->is_inherited()) restarts_ = -1;  // a forked child's first worker is not counted
  DEPUTY_REQUIRE(restarts_ < kMostRestarts, "its worker has been restarted {} times, and is given up", kMostRestarts);
  ++restarts_;
  DEPUTY_TRY(start().within("a new worker did not start"));
  for (Program& program : programs_) {
    if (!program.state.ok()) continue;
    Done done;
    Status state = replay_claim(program.record);
    if (state.ok()) state = replay(program.request, done, *program.record);
    if (!connection_->is_alive()) return state;
    program.state = std::move(state).within("a new worker did not compile it");
  }
  return {};
}

template <class Request, class Reply>
Status Instance::replay(const Request& request, Reply& reply, const ClaimRecord& record) {
  size_t previews = 0;
  const auto serve = [&](const Frame& question, const WaitOptions& wait) -> Status {
    if (question.kind == Kind::preview) {
      DEPUTY_REQUIRE(previews < record.previews.size(), "it asks for more previews than it did before");
      return connection_->send(record.previews[previews++], wait);
    }
    ConstantRequest wanted;
    DEPUTY_TRY(question.read(wanted));
    DEPUTY_REQUIRE(record.constants.contains(wanted.tensor), "it asks for other constants than it did before");
    return send_constant(*connection_, record.constants.at(wanted.tensor), wait);
  };
  return connection_->call(request, reply, {.serve = serve});
}

Status Instance::replay_claim(const std::shared_ptr<const ClaimRecord>& record) {
  if (in_worker_ == record) return {};
  NodeAnswers ignored;
  in_worker_.reset();
  DEPUTY_TRY(replay(record->request, ignored, *record));
  in_worker_ = record;
  return {};
}

Status Instance::answer_constant(const Frame& question, const WaitOptions& wait, const DeputyGraph& graph,
                                 ClaimRecord& record) {
  ConstantRequest wanted;
  DEPUTY_TRY(question.read(wanted));
  DEPUTY_REQUIRE(wanted.tensor >= 0 && static_cast<size_t>(wanted.tensor) < graph.tensor_count,
                 "it asks for tensor {}, which does not exist", wanted.tensor);
  return send_constant(
      *connection_, record.constants.insert_or_assign(wanted.tensor, read_constant(graph, wanted.tensor)).first->second,
      wait);
}

Status Instance::claim(DeputyClaim& claim) {
  DEPUTY_TRY(ensure_worker());
  const DeputyGraph& graph = *claim.graph;
  const auto record = std::make_shared<ClaimRecord>();
  record->request = {graph.index, {}, {claim.candidates, claim.candidates + claim.candidate_count}};
  for (const DeputyTensor* tensor : std::span(graph.tensors, graph.tensor_count))
    record->request.tensors.push_back(
        {WireShape::of(tensor->shape), (tensor->flags & DEPUTY_TENSOR_CONSTANT) != 0 ? 1 : 0});

  const auto serve = [&](const Frame& question, const WaitOptions& wait) -> Status {
    if (question.kind == Kind::constant) return answer_constant(question, wait, graph, *record);
    PreviewRequest wanted;
    DEPUTY_TRY(question.read(wanted));
    std::vector<Partitions>& previews = record->previews;
    DEPUTY_REQUIRE(previews.size() < 64 + 4 * claim.candidate_count, "it asks for previews without end");
    forward_answers(wanted.answers, claim);
    const DeputyPartition* const* partitions = nullptr;
    const size_t count = (wanted.commits != 0 ? claim.commit : claim.preview)(&claim, &partitions);
    Partitions& shown = previews.emplace_back();
    for (const DeputyPartition* partition : std::span(partitions, count))
      shown.all.push_back(WirePartition::of(*partition));
    return connection_->send(shown, wait);
  };
  NodeAnswers last;
  in_worker_ = latest_ = record;
  DEPUTY_TRY(connection_->call(record->request, last, {.serve = serve}));
  forward_answers(last.answers, claim);
  return {};
}

Result<Instance::Program*> Instance::compile(DeputyCompile& compile) {
  const DeputyGraph& graph = *compile.graph;
  DEPUTY_REQUIRE(latest_ && latest_->request.graph == graph.index, "it was asked to compile before it claimed");
  DEPUTY_TRY(ensure_worker());
  DEPUTY_TRY(replay_claim(latest_));
  Program program{*this, latest_, {next_program_++, WirePartition::of(*compile.partition)}};
  const auto serve = [&](const Frame& question, const WaitOptions& wait) {
    return answer_constant(question, wait, graph, *latest_);
  };
  Done done;
  DEPUTY_TRY(connection_->call(program.request, done, {.serve = serve}));

  const WirePartition& partition = program.request.partition;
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

Status Instance::run_once(Program& program, DeputyRun& run) {
  DEPUTY_TRY(ensure_worker());
  DEPUTY_TRY(program.state);
  Run& request = program.run;
  const size_t inputs = request.operands.size() - program.request.partition.outputs.size();
  DEPUTY_TRY(pack_run(run, inputs, connection_->memory(), request));
  CallOptions options{.is_cancelled = [&run] { return run.is_cancelled(&run) != 0; },
                      .expected_time = program.last_time};
  const bool is_sized = std::ranges::count(request.operands, 0, &Operand::has_offset) == 0;
  options.largest_reply += is_sized ? request.memory_size : request.memory_size + (uint64_t{1} << 32);
  RunResult reply;
  const auto begin = std::chrono::steady_clock::now();
  DEPUTY_TRY(connection_->call(request, reply, options));
  program.last_time = std::chrono::steady_clock::now() - begin;
  const Status unpacked = unpack_run(request, inputs, program.variables, connection_->memory(), reply, run);
  return unpacked.ok() ? unpacked : connection_->terminate(unpacked.error());
}

// A worker may have died for a reason that does not recur, so a new one gets one more try. A timeout is not retried.
Status Instance::run(Program& program, DeputyRun& run) {
  const Status first = run_once(program, run);
  if (first.ok() || !connection_ || connection_->is_alive() || connection_->has_timed_out() || proxy_.is_fenced())
    return first;
  if (run.is_cancelled(&run) != 0) {
    --restarts_;  // a cancellation does not count against the worker
    return first;
  }
  const Status second = run_once(program, run);
  if (second.ok() && DEPUTY_HAS_FIELD(&run, DeputyRun, notify) && run.notify != nullptr)
    run.notify(&run, format("{}, and was restarted", first.error().message()).c_str());
  if (second.ok() || second.error().message() == first.error().message()) return second;
  return second.error().within(format("{}, and then", first.error().message()));
}

void Instance::release(const Program& program) {
  Done done;
  if (connection_ && program.state.ok())
    static_cast<void>(
        connection_->call(Release{program.request.program}, done));  // if it dies, the next call restarts it
  programs_.remove_if([&](const Program& other) { return &other == &program; });
}

}  // namespace deputy::remote
