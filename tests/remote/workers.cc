#include "workers.h"

#include <fstream>

#include "deputy/ops/conversion.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/rnn.h"
#include "deputy/ops/unary.h"

namespace deputy::test {
namespace {

// Of /proc/PID/stat: the state and the parent. A process that is gone is dead.
std::pair<char, pid_t> facts_of(const std::string& process) {
  std::string line;
  std::getline(std::ifstream("/proc/" + process + "/stat"), line);
  std::pair<char, pid_t> facts{'X', 0};
  if (const size_t name_end = line.rfind(')'); name_end != std::string::npos)
    std::istringstream(line.substr(name_end + 1)) >> facts.first >> facts.second;
  return facts;
}

}  // namespace

std::unique_ptr<Interpreter> Workers::start(std::shared_ptr<const Model> model, const std::string& backends) {
  return must(create_interpreter(std::move(model), {.backends = backends, .on_event = [](const Event&) {}}));
}

std::shared_ptr<const Model> remembering() {
  using enum ElementType;
  ops::Builder b;
  const int x = b.input(float32, {1, 2});
  const auto diagonal = [&](float value) {
    const std::vector halves{to_float16(value), Float16{}, Float16{}, to_float16(value)};
    return b.add(ops::Dequantize{}, {b.constant({2, 2}, halves)}, ops::OutputType{float32});
  };
  const int state = b.add(
      ops::Rnn{}, {x, diagonal(0.25F), diagonal(0.875F), b.constant<float>({2}, {0, 0}), b.variable(float32, {1, 2})});
  b.output(b.add(ops::Neg{}, {b.add(ops::Tanh{}, {state})}));
  return share(std::move(b));
}

std::shared_ptr<const Model> searching() {
  using enum ElementType;
  ops::Builder b;
  const int places = b.add(ops::Where{}, {b.add(ops::Relu{}, {b.input(float32, {2, 5})})}, ops::OutputType{int64});
  b.output(b.add(ops::Neg{}, {b.add(ops::Cast{}, {places}, ops::OutputType{float32})}));
  return share(std::move(b));
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (std::isdigit(name[0]) != 0 && facts_of(name).second == parent) children.push_back(std::stoi(name));
  }
  return children;
}

bool is_running(pid_t process) {
  return std::string_view("XZ").find(facts_of(std::to_string(process)).first) == std::string_view::npos;
}

}  // namespace deputy::test
