#include "model.h"

#include <cstdlib>

#include "../outputs.h"
#include "../shared.h"
#include "deputy/data/text.h"

namespace deputy::cli {

void BackendArguments::declare_threads(CLI::App& app, const char* help) {
  OptionGroup(app).add("-t,--threads", "N", threads, help)->check(at_least(1));
}

void BackendArguments::protect(OutputFiles& files) const {
  for (const std::string& text : lists()) protect_backend_files(text, files);
}

std::vector<std::string> BackendArguments::lists() const {
  if (!given.empty()) return given;
  const char* text = std::getenv("DEPUTY_BACKENDS");
  return {text && !data::trim(text).empty() ? text : "cpu"};
}

InterpreterOptions BackendArguments::interpreter_options(const std::string& backends) const {
  return {.backends = backends, .threads = threads, .on_event = [](const Event& event) { tell(to_string(event)); }};
}

ModelArguments::ModelArguments(CLI::App& app, bool compares_lists) {
  const OptionGroup options(app);
  app.add_option("MODEL", path, "A .tflite file")->required()->option_text(" ");
  CLI::Option* lists =
      options.add("-b,--backends", "LIST", backends.given,
                  compares_lists ? "Backends by priority; repeat it to compare lists [$DEPUTY_BACKENDS, or cpu]"
                                 : "Backends by priority, as in example,cpu [$DEPUTY_BACKENDS, or cpu]");
  if (!compares_lists) lists->expected(1);
  backends.declare_threads(app);
  options.add("--shape", "[NAME=]DIMS", shapes, "Resize an input, as in 1,192,192,3");
}

void ModelArguments::protect(OutputFiles& files) const {
  protect_model(path, files);
  backends.protect(files);
}

Result<std::unique_ptr<Interpreter>> ModelArguments::open(const Registry& registry) const {
  const InterpreterOptions options = backends.interpreter_options(backends.list());
  return create_interpreter(DEPUTY_TRY(load_model(path)), options, registry);
}

void declare_signature(CLI::App& app, std::string& key) {
  OptionGroup(app).add("--signature", "KEY", key, "Use this signature, with its inputs and outputs [the main graph]");
}

}  // namespace deputy::cli
