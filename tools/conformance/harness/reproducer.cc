#include "deputy/conformance/harness/reproducer.h"

#include <filesystem>

#include "deputy/data/npz.h"
#include "deputy/format/writer.h"

namespace deputy::conformance {

std::array<std::string, 3> reproducer_files(const std::string& path) {
  using Path = std::filesystem::path;
  return {path, Path(path).replace_extension(".inputs.npz"), Path(path).replace_extension(".expected.npz")};
}

Status save_reproducer(const std::string& path, const Model& model, const Arrays& inputs, const Arrays& expected,
                       OutputFiles& files) {
  const Graph& graph = model.graphs[0];
  const auto save = [&](const std::string& archive, const std::vector<int32_t>& tensors,
                        const Arrays& values) -> Status {
    std::vector<data::NamedArray> arrays;
    for (size_t i = 0; i < values.size(); ++i) arrays.push_back({graph.tensors[tensors[i]].name, values[i]});
    return files.add(archive, DEPUTY_TRY(data::encode_npz(arrays).within("cannot write {}", archive)));
  };
  const std::array<std::string, 3> paths = reproducer_files(path);
  DEPUTY_TRY(files.add(path, DEPUTY_TRY(write_model(model).within("cannot write {}", path))));
  DEPUTY_TRY(save(paths[1], graph.inputs, inputs));
  return save(paths[2], graph.outputs, expected);
}

}  // namespace deputy::conformance
