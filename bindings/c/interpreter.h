#pragma once

#include <list>

#include "deputy/registry/deputy.h"
#include "deputy/tflite/user_kernel.h"
#include "entrance.h"
#include "options.h"
#include "telemetry.h"

// The API hands out writable tensors from const handles, and even changes the graph through one.
struct TfLiteInterpreter {
 public:
  enum class Operators { all, selected };

  static deputy::Result<std::unique_ptr<TfLiteInterpreter>> create(const std::shared_ptr<const deputy::Model>& model,
                                                                   const TfLiteInterpreterOptions& options,
                                                                   Operators operators);

  deputy::Interpreter& runtime() const { return *runtime_; }
  deputy::c::Entrance& main() { return entrance(0); }
  deputy::c::Entrance& entrance(int graph);
  const deputy::c::Reporter& reporter() const { return reporter_; }

  // Runs a call that may move memory. `work` returns a Status.
  template <class Work>
  TfLiteStatus change(const Work& work) {
    const deputy::Status status = deputy::guarded([&]() -> deputy::Status {
      DEPUTY_TRY(drop_failed_delegates());
      return work();
    });
    return finish(status);
  }

  TfLiteStatus invoke(deputy::c::Entrance& entrance, deputy::Profile* profile = nullptr);
  TfLiteStatus apply(TfLiteDelegate* delegate);
  TfLiteStatus reset_variables();
  TfLiteStatus cancel();
  void allow_stale_outputs(bool allow);

 private:
  TfLiteInterpreter(const std::shared_ptr<const deputy::Model>& model, const TfLiteInterpreterOptions& options);

  deputy::Status add_user_kernels(const TfLiteInterpreterOptions& options, Operators operators);
  deputy::Result<deputy::BackendList> backend_list(bool use_nnapi) const;
  deputy::Result<std::shared_ptr<deputy::Backend>> backend_for(TfLiteDelegate& delegate);
  deputy::Status check_takes_all(const std::string& delegate) const;
  deputy::Status drop_failed_delegates();
  TfLiteStatus finish(const deputy::Status& status);

  deputy::c::Reporter reporter_;
  bool can_cancel_;
  bool delegate_fallback_;
  bool a_delegate_failed_ = false;
  bool stale_outputs_ = false;
  deputy::Registry registry_;

  // Each of these outlives those below it.
  std::shared_ptr<deputy::tflite::Host> host_;
  std::list<deputy::tflite::UserKernel> user_kernels_;
  std::vector<std::shared_ptr<const DeputyBackend>> delegate_tables_;
  std::set<std::string> delegate_names_;
  deputy::c::Telemetry telemetry_;
  std::unique_ptr<deputy::Interpreter> runtime_;
  std::map<int, deputy::c::Entrance> entrances_;
};
