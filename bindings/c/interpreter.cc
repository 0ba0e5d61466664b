#include "interpreter.h"

#include <atomic>
#include <utility>

#include "deputy/delegate/delegate.h"
#include "deputy/ops/definition.h"
#include "deputy/registry/model_extension.h"
#include "deputy/registry/options.h"
#include "deputy/tflite/delegate.h"

using namespace deputy;

namespace {

bool has_unknown_operators(const Model& model) {
  const auto is_unknown = [](const Node& node) {
    return node.code == OpCode::custom && ops::find_definition(node) == nullptr;
  };
  return std::ranges::any_of(model.graphs,
                             [&](const Graph& graph) { return std::ranges::any_of(graph.nodes, is_unknown); });
}

}  // namespace

TfLiteInterpreter::TfLiteInterpreter(const std::shared_ptr<const Model>& model, const TfLiteInterpreterOptions& options)
    : reporter_(options.reporter),
      can_cancel_(options.can_cancel),
      delegate_fallback_(options.delegate_fallback),
      registry_(options.registry.value_or(Registry())),
      host_(std::make_shared<tflite::Host>(model, std::max(options.threads, 1),
                                           [reporter = reporter_](const std::string& text) { reporter.report(text); })),
      telemetry_(options.profiler, *model) {}

Result<std::unique_ptr<TfLiteInterpreter>> TfLiteInterpreter::create(const std::shared_ptr<const Model>& model,
                                                                     const TfLiteInterpreterOptions& options,
                                                                     Operators operators) {
  DEPUTY_TRY(options.mistake);
  DEPUTY_REQUIRE(options.threads >= -1, "the number of threads is {}, and must be -1 or more", options.threads);
  std::unique_ptr<TfLiteInterpreter> self(new TfLiteInterpreter(model, options));
  DEPUTY_TRY(self->add_user_kernels(options, operators));

  const auto on_event = [raw = self.get(), reports = options.reports_events](const Event& event) {
    const bool is_delegate = raw->delegate_fallback_ && raw->delegate_names_.contains(event.backend);
    if (is_delegate && event.kind == EventKind::run_failed) raw->a_delegate_failed_ = true;
    if (reports) raw->reporter_.report(to_string(event));
  };
  const BackendList backends = options.backends ? *options.backends : DEPUTY_TRY(self->backend_list(options.use_nnapi));
  const InterpreterOptions settings{.backends = backends,
                                    .threads = self->host_->threads(),
                                    .reuse_memory = options.reuse_memory,
                                    .on_event = on_event,
                                    .observer = options.profiler != nullptr ? &self->telemetry_ : nullptr,
                                    .tflite_host = self->host_};
  self->runtime_ = DEPUTY_TRY(create_interpreter(model, settings, self->registry_));
  self->main();
  self->telemetry_.report_settings(*self->host_);
  for (size_t i = 0; i < options.delegates.size(); ++i) {
    DEPUTY_REQUIRE(self->apply(options.delegates[i]) == kTfLiteOk,
                   "no interpreter was created, since delegate {} of the options failed", i);
  }
  return self;
}

Status TfLiteInterpreter::add_user_kernels(const TfLiteInterpreterOptions& options, Operators operators) {
  std::map<std::tuple<OpCode, std::string, int>, tflite::UserKernel*> resolved;
  const std::vector<Graph>& graphs = host_->model().graphs;
  for (int graph = 0; graph < std::ssize(graphs); ++graph) {
    for (int index = 0; index < std::ssize(graphs[graph].nodes); ++index) {
      const Node& node = graphs[graph].nodes[index];
      const auto [entry, is_new] = resolved.try_emplace({node.code, node.custom_name, node.version});
      if (const auto callbacks = is_new ? options.find_kernel(node) : std::nullopt) {
        entry->second = &user_kernels_.emplace_back(*host_, node, *callbacks);
        DEPUTY_TRY(registry_.add_operator(entry->second));
      }
      if (entry->second != nullptr) {
        DEPUTY_TRY(entry->second->init(graph, index).within("{}", graphs[graph].node_label(index)));
      } else if (operators == Operators::selected) {  // an unknown custom operator may yet be a delegate's
        DEPUTY_REQUIRE(node.code == OpCode::custom && ops::find_definition(node) == nullptr,
                       "{}: version {} of this operator is not among the selected ones",
                       graphs[graph].node_label(index), node.version);
      }
    }
  }
  return {};
}

Result<BackendList> TfLiteInterpreter::backend_list(bool use_nnapi) const {
  BackendList list = DEPUTY_TRY(default_backend_list());
  const std::string nnapi = "nnapi";
  static std::atomic_flag has_said_so;
  if (!use_nnapi || std::ranges::count(list, nnapi, &BackendChoice::name) > 0) return list;
  if (registry_.knows(nnapi)) {
    list.insert(list.begin(), {nnapi});
  } else if (!has_said_so.test_and_set()) {
    reporter_.report("NNAPI was asked for, but there is no plugin libdeputy_nnapi.so; going on without it");
  }
  return list;
}

c::Entrance& TfLiteInterpreter::entrance(int graph) {
  auto found = entrances_.find(graph);
  if (found == entrances_.end()) {
    found = entrances_.try_emplace(graph, runtime_->subgraph_runner(graph), host_->context(graph)).first;
    found->second.context().outputs_may_be_stale = stale_outputs_;
  }
  return found->second;
}

TfLiteStatus TfLiteInterpreter::finish(const Status& status) {
  const Status refreshed = guarded([&] {
    for (auto& [graph, entrance] : entrances_) entrance.refresh();
    return Status();
  });
  return to_c_status(status.ok() ? refreshed : status, reporter_);
}

// The invoke in which one failed has finished on the backends. Its outputs had to last until now.
Status TfLiteInterpreter::drop_failed_delegates() {
  if (!std::exchange(a_delegate_failed_, false)) return {};
  std::vector<c::Entrance*> allocated;
  for (auto& [graph, entrance] : entrances_) {
    if (runtime_->subgraph_plan(graph) != nullptr) allocated.push_back(&entrance);
  }
  DEPUTY_TRY(runtime_->undo_delegates());
  for (c::Entrance* entrance : allocated) {
    DEPUTY_TRY(entrance->allocate());
    entrance->refresh();
  }
  return {};
}

TfLiteStatus TfLiteInterpreter::invoke(c::Entrance& entrance, Profile* profile) {
  TfLiteStatus status = change([&] { return entrance.invoke(profile); });
  if (status == kTfLiteOk && a_delegate_failed_) status = kTfLiteDelegateError;
  telemetry_.report("Invoke", status);
  return status;
}

Result<std::shared_ptr<Backend>> TfLiteInterpreter::backend_for(TfLiteDelegate& delegate) {
  // One that is only a backend of ours in disguise needs no adapter on either side.
  const delegate::Recipe* recipe = delegate::recipe_of(delegate);
  SplitOptions options = DEPUTY_TRY(split_options(recipe != nullptr ? recipe->options : std::vector<BackendOption>()));
  options.policy.delegate_falls_back = delegate_fallback_;
  if (recipe != nullptr) {
    return instantiate(recipe->backend, options, recipe->threads.value_or(host_->threads()), /*reuse_memory=*/true,
                       make_model_extension({host_, &host_->model()}));
  }

  const auto borrow = [&delegate](auto) -> tflite::MadeDelegate {
    return std::shared_ptr<TfLiteDelegate>(std::shared_ptr<void>(), &delegate);
  };
  std::string name = tflite::origin_of(delegate);
  if (runtime_->has_delegates() && delegate_names_.contains(name)) name += format("#{}", delegate_tables_.size() + 1);
  const auto& table = delegate_tables_.emplace_back(tflite::backend_for({.name = name, .make = borrow}, host_));
  // Only the application could make the delegate anew, so in a forked child the list takes over, if it can.
  if (!has_unknown_operators(runtime_->model()))
    options.policy.after_fork = [] { return Error("the application made it in the parent"); };
  return instantiate(*table, options, host_->threads());
}

// For a delegate that says that it will.
Status TfLiteInterpreter::check_takes_all(const std::string& delegate) const {
  DEPUTY_TRY(runtime_->allocate_tensors());
  const std::vector<NodePlacement>& nodes = runtime_->plan().nodes;
  const auto left = std::ranges::find_if(
      nodes, [&](const NodePlacement& node) { return node.backend != delegate && node.backend != kFoldedName; });
  DEPUTY_REQUIRE(left == nodes.end(), "it left {}",
                 runtime_->graph().node_label(static_cast<int>(left - nodes.begin())));
  return {};
}

TfLiteStatus TfLiteInterpreter::apply(TfLiteDelegate* delegate) {
  bool broke_promise = false;
  TfLiteStatus status = change([&]() -> Status {
    if (delegate == nullptr) return runtime_->modify_graph_with_delegate(nullptr);
    std::shared_ptr<Backend> backend = DEPUTY_TRY(backend_for(*delegate));
    const std::string name = *delegate_names_.insert(backend->name()).first;
    DEPUTY_TRY(runtime_->modify_graph_with_delegate(std::move(backend)));
    if ((tflite::flags_of(*delegate) & kTfLiteDelegateFlagsHintFullyDelegatedToSingleDelegate) == 0) return {};
    const Status verdict = check_takes_all(name);
    if (verdict.ok()) return {};
    broke_promise = true;
    static_cast<void>(runtime_->undo_delegates());  // the next allocation tells of any fault in the graph
    return Error("delegate '{}' says that it takes the whole graph, but {}; all delegates were undone", name,
                 verdict.error().message());
  });
  if (broke_promise) status = kTfLiteApplicationError;
  telemetry_.report("ModifyGraphWithDelegate", status);
  return status;
}

TfLiteStatus TfLiteInterpreter::reset_variables() {
  return finish(guarded([&]() -> Status {
    DEPUTY_TRY(runtime_->reset_variable_tensors());
    for (auto& [graph, entrance] : entrances_) entrance.publish_variables();
    return {};
  }));
}

TfLiteStatus TfLiteInterpreter::cancel() {
  if (can_cancel_) runtime_->cancel();
  return to_c_status(
      can_cancel_ ? Status() : Error("cannot cancel: TfLiteInterpreterOptionsEnableCancellation was not called"),
      reporter_);
}

void TfLiteInterpreter::allow_stale_outputs(bool allow) {
  stale_outputs_ = allow;
  for (auto& [graph, entrance] : entrances_) entrance.context().outputs_may_be_stale = allow;
}
