#include "deputy/verify/reproducer.h"

#include <filesystem>

#include "deputy/format/writer.h"
#include "deputy/io/npz.h"

namespace deputy::verify {

Status save_reproducer(const std::string& path, const Model& model, const Arrays& inputs, const Arrays& expected) {
  const Graph& graph = model.graphs[0];
  const auto save = [&](const char* suffix, const std::vector<int32_t>& tensors, const Arrays& values) {
    std::vector<io::NamedArray> arrays;
    for (size_t i = 0; i < values.size(); ++i) arrays.push_back({graph.tensors[tensors[i]].name, values[i]});
    return io::write_npz(std::filesystem::path(path).replace_extension(suffix), arrays);
  };
  DEPUTY_TRY(save_model(model, path));
  DEPUTY_TRY(save(".inputs.npz", graph.inputs, inputs));
  return save(".expected.npz", graph.outputs, expected);
}

}  // namespace deputy::verify
