#include "deputy/testing/support.h"

#include <cstdlib>
#include <random>

#include "deputy/format/writer.h"
#include "deputy/platform/output_file.h"

namespace deputy::test {
namespace {

// `./dev fuzz` starts from the models that the tests make. A model from a file is not ours, and is left out.
Status keep_as_seed(const Model& model) {
  const char* folder = std::getenv("DEPUTY_SEEDS");
  if (folder == nullptr || model.file != nullptr) return {};
  const AlignedBuffer file = DEPUTY_TRY(write_model(model));
  const size_t hash = std::hash<std::string_view>()({file.as<char>(), file.size()});
  return write_file(format("{}/{:016x}.tflite", folder, hash), file.bytes());
}

}  // namespace

std::filesystem::path shared_folder() {
  const char* folder = std::getenv("DEPUTY_SHARED");
  return folder != nullptr ? folder : "../shared";
}

std::shared_ptr<const Model> share(ops::Builder builder) {
  return std::make_shared<Model>(std::move(builder).finish());
}

Result<Arrays> run(Interpreter& interpreter, const Arrays& inputs) {
  DEPUTY_TRY(interpreter.allocate_tensors());
  DEPUTY_REQUIRE(std::ssize(inputs) == interpreter.input_count(), "the test gives {} inputs", inputs.size());
  for (int i = 0; i < interpreter.input_count(); ++i) {
    const TensorView input = interpreter.input(i);
    DEPUTY_REQUIRE(inputs[i].bytes.size() == input.bytes.size(), "the test's input {} has the wrong size", i);
    std::ranges::copy(inputs[i].bytes, input.bytes.begin());
  }
  DEPUTY_TRY(interpreter.invoke());
  static_cast<void>(keep_as_seed(interpreter.model()));
  Arrays outputs;
  for (int i = 0; i < interpreter.output_count(); ++i) {
    const TensorView output = interpreter.output(i);
    outputs.push_back({output.info->type, output.shape, {output.bytes.begin(), output.bytes.end()}});
  }
  return outputs;
}

Result<Arrays> run(std::shared_ptr<const Model> model, const Arrays& inputs, const std::string& backends) {
  const auto interpreter = DEPUTY_TRY(create_interpreter(std::move(model), {.backends = backends}));
  return run(*interpreter, inputs);
}

Arrays random_inputs(const Model& model, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> real(-1, 1);
  Arrays inputs;
  for (const int index : model.graphs[0].inputs) {
    const Tensor& tensor = model.graphs[0].tensors[index];
    Array& array = inputs.emplace_back(Array{tensor.type, tensor.shape, std::vector<std::byte>(tensor.byte_size())});
    const bool is_byte = tensor.type == ElementType::int8 || tensor.type == ElementType::uint8;
    for (size_t at = 0; at < array.bytes.size(); at += std::max(bit_width(tensor.type) / 8, 1)) {
      if (tensor.type == ElementType::float32) {
        const float value = real(random);
        std::memcpy(&array.bytes[at], &value, sizeof value);
      } else {
        array.bytes[at] = static_cast<std::byte>(random() % (is_byte ? 256 : 2));
      }
    }
  }
  return inputs;
}

std::vector<std::string> placement(const Interpreter& interpreter) {
  std::vector<std::string> backends;
  for (const NodePlacement& node : interpreter.plan().nodes) backends.push_back(node.backend);
  return backends;
}

}  // namespace deputy::test
