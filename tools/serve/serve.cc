#include "deputy/serve/serve.h"

#include "deputy/base/abi_errors.h"
#include "deputy/conformance/harness/fence.h"
#include "deputy/format/reader.h"
#include "deputy/platform/thread_pool.h"
#include "deputy/registry/options.h"
#include "deputy/tflite/delegate.h"
#include "hosted_program.h"

namespace deputy::worker {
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
    DEPUTY_TRY(ask_host(channel, Previewing{std::exchange(answers, {}), commits}, shown));
    std::vector<DeputyPartition> all;
    for (const Boundary& partition : shown.all) {
      DEPUTY_TRY(hosted.check_boundary(partition));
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

// One instance of the backend, for one model.
class Guest {
 public:
  Guest(const DeputyBackend& table, Channel& channel) : table_(table), channel_(channel) {}
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;

  ~Guest() {
    programs.clear();
    if (instance_) table_.destroy(*instance_);
  }

  Status create(const Create& request, std::vector<BackendOption> options) {
    file_ = DEPUTY_TRY(AlignedBuffer::copy_of(request.model));
    model_ = DEPUTY_TRY(read_model(file_.bytes()));
    const int threads = ThreadPool::fitting_size(request.threads);
    host_ = std::make_shared<tflite::Host>(model_, threads);
    if (tflite::needs_host(table_)) options.push_back({.name = std::string(tflite::kHostOption), .handle = &host_});
    const PointerList values(DEPUTY_TRY(option_values(table_, options)));
    const DeputyConfig config{sizeof(DeputyConfig), threads, request.flags, values.size(), values.pointers()};
    void* instance = nullptr;
    DEPUTY_TRY(call_across(table_.create, table_.user_data, &config, &instance));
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
  AlignedBuffer file_;
  std::shared_ptr<const Model> model_;
  std::shared_ptr<tflite::Host> host_;
  std::map<int, AbiGraph> views_;
  std::optional<void*> instance_;
  std::shared_ptr<HostedPlan> plan_;
};

class Server {
 public:
  Server(Channel& channel, Region& region, bool is_shared, const Registry& registry)
      : channel_(channel), region_(region), is_shared_(is_shared), registry_(registry) {}

  Status answer(const Frame& frame) {
    if (table_ == nullptr) return greet(frame);
    if (!guest_) return reply_to<Create>(frame, [&](const Create& request) { return create(request); });
    switch (frame.kind) {
      case Kind::claim: return reply_to<Claim>(frame, [&](const Claim& request) { return guest_->claim(request); });
      case Kind::compile:
        return reply_to<Compile>(frame, [&](const Compile& request) { return guest_->compile(request); });
      case Kind::run: return reply_to<Run>(frame, [&](const Run& request) { return run(request); });
      case Kind::release:
        return reply_to<Release>(frame, [&](const Release& request) -> Result<Done> {
          return guest_->programs.erase(request.program), Done();
        });
      default: return reply_to<Destroy>(frame, [&](const Destroy&) -> Result<Done> { return guest_.reset(), Done(); });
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

  Status greet(const Frame& frame) {
    Hello hello;
    DEPUTY_TRY(frame.read(hello));
    const Result<const DeputyBackend*> found = registry_.find_backend(hello.backend);
    if (!found.ok())
      return channel_.send(registry_.knows(hello.backend) ? Failure::of(found.error())
                                                          : Failure{Failure::kMistake, found.error().message()});
    options_.clear();
    for (const auto& [name, value] : hello.options) options_.push_back({name, value});
    if (const auto values = option_values(**found, options_); !values.ok())
      return channel_.send(Failure{Failure::kMistake, values.error().message()});
    table_ = hello.is_fenced != 0 ? &fenced_.emplace(**found, (*found)->name) : *found;
    const Identity identity = hello.wants_identity != 0 ? identity_of(registry_.describe(hello.backend)) : Identity();
    return channel_.send(Welcome{table_->name, table_->flags, identity.text, identity.is_software ? 1 : 0});
  }

  Result<Done> create(const Create& request) {
    auto guest = std::make_unique<Guest>(*table_, channel_);
    DEPUTY_TRY(guest->create(request, options_));
    guest_ = std::move(guest);
    return Done();
  }

  Result<Ran> run(const Run& request) {
    const auto program = guest_->programs.find(request.program);
    DEPUTY_REQUIRE(program != guest_->programs.end(), "the worker has no program {}", request.program);
    Ran reply;
    DEPUTY_TRY(program->second->run(request, region_, is_shared_, reply));
    return reply;
  }

  Channel& channel_;
  Region& region_;
  bool is_shared_;
  const Registry& registry_;
  std::optional<conformance::FencedBackend> fenced_;
  const DeputyBackend* table_ = nullptr;
  std::vector<BackendOption> options_;
  std::unique_ptr<Guest> guest_;
};

}  // namespace

Status serve(Channel& channel, Region* shared, const Registry& registry) {
  std::optional<Region> own;
  if (shared == nullptr) own = DEPUTY_TRY(Region::create());
  Server server(channel, shared != nullptr ? *shared : *own, shared != nullptr, registry);
  while (true) {
    const Result<Frame> frame = channel.receive();
    const Status status = frame.ok() ? server.answer(*frame) : frame.status();
    if (!status.ok())
      return status.error().code() == ErrorCode::unavailable ? Status() : status.error().within("the host");
  }
}

}  // namespace deputy::worker
