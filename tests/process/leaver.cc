// An application that leaves while its interpreters are at work.
// Usage: leaver LIBRARY MODEL exit|exit_on_a_thread|unload
#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "tensorflow/lite/c/c_api.h"

#define API(name) reinterpret_cast<decltype(&TfLite##name)>(dlsym(library, "TfLite" #name))

namespace {

using namespace std::chrono_literals;

void* library = nullptr;
std::atomic<int> answers = 0;

TfLiteInterpreter* answer_once(const char* path) {
  TfLiteModel* model = API(ModelCreateFromFile)(path);
  TfLiteInterpreterOptions* options = API(InterpreterOptionsCreate)();
  API(InterpreterOptionsSetNumThreads)(options, 2);
  TfLiteInterpreter* interpreter = API(InterpreterCreate)(model, options);
  API(InterpreterOptionsDelete)(options);
  API(ModelDelete)(model);
  if (interpreter == nullptr || API(InterpreterAllocateTensors)(interpreter) != kTfLiteOk ||
      API(InterpreterInvoke)(interpreter) != kTfLiteOk)
    std::_Exit(1);
  ++answers;
  return interpreter;
}

void wait_for_answers() {
  for (const int wanted = answers + 8; answers < wanted;) std::this_thread::sleep_for(1ms);
}

}  // namespace

int main(int, char** arguments) {
  const std::string_view way = arguments[3];
  // It runs after all of the library's destructors, and the other threads must still get their answers.
  if (way != "unload") std::atexit(wait_for_answers);
  library = dlopen(arguments[1], RTLD_NOW);
  if (way == "unload") {
    answer_once(arguments[2]);
    dlclose(library);
    std::this_thread::sleep_for(100ms);
    return 0;
  }
  for (int i = 0; i < 2; ++i) {
    std::thread([path = arguments[2]] {
      while (true) API(InterpreterDelete)(answer_once(path));
    }).detach();
  }
  wait_for_answers();
  if (way == "exit_on_a_thread") std::thread([] { std::exit(0); }).join();
  return 0;
}
