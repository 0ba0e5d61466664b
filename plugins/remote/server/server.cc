#include "deputy/remote/server/server.h"

#include "deputy/base/abi_config.h"
#include "deputy/base/abi_errors.h"
#include "deputy/format/reader.h"
#include "deputy/platform/child_process.h"
#include "deputy/platform/standard_streams.h"
#include "deputy/platform/thread_pool.h"
#include "deputy/remote/server/hosted_program.h"

namespace deputy::remote {
namespace {

// Collects the backend's answers, and passes them on with each preview.
struct HostedClaim : DeputyClaim {
  HostedClaim(const HostedPlan& plan, const Indices& offered, Channel& to_host)
      : DeputyClaim{sizeof(DeputyClaim), &plan.abi(), offered.size(), offered.data(),
                    on_accept,           on_decline,  on_preview<0>,  on_preview<1>},
        hosted(plan),
        channel(to_host) {}

  static void on_accept(DeputyClaim* self, int32_t node, int32_t group) {
    static_cast<HostedClaim*>(self)->answers.push_back({node, 1, group});
  }

  static void on_decline(DeputyClaim* self, int32_t node, const char* reason) {
    static_cast<HostedClaim*>(self)->answers.push_back({node, 0, 0, reason != nullptr ? reason : "no reason given"});
  }

  template <int kCommits>
  static size_t on_preview(DeputyClaim* self, const DeputyPartition* const** partitions) {
    auto& call = static_cast<HostedClaim&>(*self);
    if (call.status.ok()) call.status = call.fetch(kCommits);
    if (!call.status.ok()) call.views = {};
    *partitions = call.views.pointers();
    return call.views.size();
  }

  Status fetch(int commits) {
    DEPUTY_TRY(ask_host(channel, PreviewRequest{std::exchange(answers, {}), commits}, shown));
    std::vector<DeputyPartition> all;
    for (const WirePartition& partition : shown.all) {
      DEPUTY_TRY(hosted.check_partition(partition));
      all.push_back(partition.abi());
    }
    views = PointerList(std::move(all));
    return {};
  }

  const HostedPlan& hosted;
  Channel& channel;
  std::vector<NodeAnswer> answers;
  Partitions shown;
  PointerList<DeputyPartition> views;
  Status status;
};

// The file that the host has sent. The worker's own model points into it, so it is never released.
struct ReceivedModel : DeputyModelExtension {
  ReceivedModel() : DeputyModelExtension{sizeof(DeputyModelExtension), on_file, [](const DeputyModelExtension*) {}} {}

  static const void* on_file(const DeputyModelExtension* self, size_t* size, DeputyError*) {
    const AlignedBuffer& received = static_cast<const ReceivedModel*>(self)->buffer;
    *size = received.size();
    return received.data();
  }

  AlignedBuffer buffer;
};

// One instance of the backend, for one model.
class HostedInstance {
 public:
  HostedInstance(const DeputyBackend& table, Channel& channel) : table_(table), channel_(channel) {}
  HostedInstance(const HostedInstance&) = delete;
  HostedInstance& operator=(const HostedInstance&) = delete;

  ~HostedInstance() {
    programs.clear();
    if (instance_) table_.destroy(*instance_);
  }

  Status create(const Create& request, const std::vector<DeputyOptionValue>& options) {
    file_.buffer = DEPUTY_TRY(AlignedBuffer::copy_of(request.model));
    model_ = DEPUTY_TRY(read_model(file_.buffer.bytes()));
    const PointerList values(options);
    const HostConfig config(ThreadPool::fitting_size(request.threads), request.flags,
                            {values.pointers(), values.size()}, &file_);
    void* instance = nullptr;
    DEPUTY_TRY(call_across(table_.create, table_.user_data, static_cast<const DeputyConfig*>(&config), &instance));
    instance_ = instance;
    return {};
  }

  Result<NodeAnswers> claim(const Claim& request) {
    plan_.reset();
    const auto plan =
        DEPUTY_TRY(HostedPlan::make(*model_, request, channel_, [this](int index) { return view_of(index); }));
    HostedClaim call(*plan, request.candidates, channel_);
    DEPUTY_TRY(call_across(table_.claim, *instance_, static_cast<DeputyClaim*>(&call)));
    DEPUTY_TRY(call.status);
    plan_ = plan;
    return NodeAnswers{std::move(call.answers)};
  }

  Result<Done> compile(const Compile& request) {
    DEPUTY_REQUIRE(plan_ && !programs.contains(request.program), "the host cannot compile program {} now",
                   request.program);
    programs.emplace(request.program, DEPUTY_TRY(HostedProgram::compile(table_, *instance_, plan_, request.partition)));
    return Done();
  }

  std::map<uint64_t, std::unique_ptr<HostedProgram>> programs;

 private:
  const DeputyGraph* view_of(int index) {
    if (index < 0 || index >= std::ssize(model_->graphs)) return nullptr;
    const Graph& graph = model_->graphs[index];
    return &views_.try_emplace(index, index, graph, graph.tensors, [this](int other) { return view_of(other); })
                .first->second;
  }

  const DeputyBackend& table_;
  Channel& channel_;
  ReceivedModel file_;
  std::shared_ptr<const Model> model_;
  std::map<int, AbiGraph> views_;
  std::optional<void*> instance_;
  std::shared_ptr<HostedPlan> plan_;
};

class Server {
 public:
  Server(Channel& channel, SharedMemory& memory, bool is_shared, const LoadBackend& load)
      : channel_(channel), memory_(memory), is_shared_(is_shared), load_(load) {}

  Status answer(const Frame& frame) {
    if (backend_.table == nullptr) return load_backend(frame);
    if (!instance_) return reply_to<Create>(frame, [&](const Create& request) { return create(request); });
    switch (frame.kind) {
      case Kind::claim: return reply_to<Claim>(frame, [&](const Claim& request) { return instance_->claim(request); });
      case Kind::compile:
        return reply_to<Compile>(frame, [&](const Compile& request) { return instance_->compile(request); });
      case Kind::run: return reply_to<Run>(frame, [&](const Run& request) { return run(request); });
      case Kind::release:
        return reply_to<Release>(frame, [&](const Release& request) -> Result<Done> {
          return instance_->programs.erase(request.program), Done();
        });
      default:
        return reply_to<Destroy>(frame, [&](const Destroy&) -> Result<Done> { return instance_.reset(), Done(); });
    }
  }

 private:
  template <class Request, class Work>
  Status reply_to(const Frame& frame, const Work& work) {
    Request request;
    DEPUTY_TRY(frame.read(request));
    const auto reply = guarded([&] { return work(request); });
    return reply.ok() ? channel_.send(*reply) : channel_.send(Failure::of(reply.error()));
  }

  Status load_backend(const Frame& frame) {
    Hello hello;
    DEPUTY_TRY(frame.read(hello));
    LoadResult loaded = load_(hello);
    if (const auto* failure = std::get_if<Failure>(&loaded)) return channel_.send(*failure);
    backend_ = std::get<LoadedBackend>(std::move(loaded));
    const DeputyBackend& table = *backend_.table;
    Welcome welcome = backend_.welcome;
    welcome.name = table.name;
    welcome.flags = table.flags;
    welcome.version = table.version != nullptr ? table.version : "";
    return channel_.send(welcome);
  }

  Result<Done> create(const Create& request) {
    auto made = std::make_unique<HostedInstance>(*backend_.table, channel_);
    DEPUTY_TRY(made->create(request, backend_.options));
    instance_ = std::move(made);
    return Done();
  }

  Result<RunResult> run(const Run& request) {
    const auto program = instance_->programs.find(request.program);
    DEPUTY_REQUIRE(program != instance_->programs.end(), "the worker has no program {}", request.program);
    RunResult reply;
    DEPUTY_TRY(program->second->run(request, memory_, is_shared_, reply));
    return reply;
  }

  Channel& channel_;
  SharedMemory& memory_;
  bool is_shared_;
  const LoadBackend& load_;
  LoadedBackend backend_;
  std::unique_ptr<HostedInstance> instance_;
};

}  // namespace

Status serve(Channel& channel, SharedMemory* shared, const LoadBackend& load) {
  std::optional<SharedMemory> own;
  if (shared == nullptr) own = DEPUTY_TRY(SharedMemory::create());
  Server server(channel, shared != nullptr ? *shared : *own, shared != nullptr, load);
  while (true) {
    const Result<Frame> frame = channel.receive();
    const Status status = frame.ok() ? server.answer(*frame) : frame.status();
    if (!status.ok())
      return status.error().code() == ErrorCode::unavailable ? Status() : status.error().within("the host");
  }
}

Status serve_standard_streams(bool shares_memory, const LoadBackend& load) {
  DEPUTY_REQUIRE(!is_terminal(kStandardInput) && !is_terminal(kStandardOutput),
                 "{}: the options isolate and via start it (see docs/guards.md)", kNoTerminal);
  std::optional<SharedMemory> shared;
  if (shares_memory) shared.emplace(Descriptor(ChildProcess::kSharedDescriptor));
  Channel channel(attach_to_parent());
  return serve(channel, shared ? &*shared : nullptr, load);
}

}  // namespace deputy::remote
