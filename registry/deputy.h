// The C++ entry point:
//
//   auto model = DEPUTY_TRY(deputy::load_model("model.tflite"));
//   auto interpreter = DEPUTY_TRY(deputy::create_interpreter(model, {.threads = 2}));
//   DEPUTY_TRY(interpreter->allocate_tensors());
//   std::ranges::copy(pixels, interpreter->input(0).as<float>().begin());
//   DEPUTY_TRY(interpreter->invoke());
#pragma once

#include <variant>

#include "deputy/format/reader.h"
#include "deputy/registry/backend_list.h"
#include "deputy/registry/registry.h"
#include "deputy/runtime/interpreter.h"

namespace deputy {

class Verifier;

namespace tflite {
class Host;
}

struct InterpreterOptions {
  // The list of backends, as text or as values. Blank text means default_backend_list().
  // `reference` always comes last.
  std::variant<std::string, BackendList> backends;
  int threads = 1;  // at most; never more than the process has processors
  bool reuse_memory = true;
  std::optional<Limits> limits;  // by default those of Limits, as changed by $DEPUTY_LIMITS
  EventHandler on_event;         // by default, a line on standard error
  Observer* observer = nullptr;
  std::shared_ptr<tflite::Host> tflite_host;  // for TFLite delegates in the list; by default one of their own
  std::shared_ptr<Verifier> verifier;         // for tools: sees every run of every backend but the reference
};

// Makes an interpreter that shares ownership of `model`. An unknown backend or option is an error. A backend that is
// known but cannot start is skipped with an event, unless it is `required`.
Result<std::unique_ptr<Interpreter>> create_interpreter(std::shared_ptr<const Model> model,
                                                        const InterpreterOptions& options = {},
                                                        const Registry& registry = {});

// Makes a backend for Interpreter::modify_graph_with_delegate(), to be used by one interpreter of `model`. Any failure
// is an error.
Result<std::shared_ptr<Backend>> create_delegate(std::shared_ptr<const Model> model, const BackendChoice& choice,
                                                 int threads = 1, const Registry& registry = {});

}  // namespace deputy
