#include "deputy/conformance/harness/reproducer.h"

#include <filesystem>

#include "deputy/data/npz.h"
#include "deputy/format/writer.h"

namespace deputy::conformance {
namespace {

// `paths` are those of reproducer_files().
Status save_arrays(const std::array<std::string, 3>& paths, const Graph& graph, const Arrays& inputs,
                   const Arrays& expected, OutputFiles& files) {
  const auto save = [&](const std::string& archive, const std::vector<int32_t>& tensors,
                        const Arrays& values) -> Status {
    std::vector<data::NamedArray> arrays;
    for (size_t i = 0; i < values.size(); ++i) arrays.push_back({graph.tensors[tensors[i]].name, values[i]});
    return files.add(archive, DEPUTY_TRY(data::encode_npz(arrays).within("cannot write {}", archive)));
  };
  DEPUTY_TRY(save(paths[1], graph.inputs, inputs));
  return save(paths[2], graph.outputs, expected);
}

}  // namespace

std::array<std::string, 3> reproducer_files(const std::string& path) {
  using Path = std::filesystem::path;
  return {path, Path(path).replace_extension(".inputs.npz"), Path(path).replace_extension(".expected.npz")};
}

Status save_reproducer(const std::string& path, const Model& model, const Arrays& inputs, const Arrays& expected,
                       OutputFiles& files) {
  DEPUTY_TRY(files.add(path, DEPUTY_TRY(write_model(model).within("cannot write {}", path))));
  return save_arrays(reproducer_files(path), model.graphs[0], inputs, expected, files);
}

Status save_invokes(const std::string& path, const Registry& registry, const std::shared_ptr<const Model>& model,
                    const Invokes& invokes, OutputFiles& files) {
  const Invokes expected = DEPUTY_TRY(run_oracle(registry, model, invokes));
  for (size_t i = 0; i + 1 < invokes.size(); ++i) {
    const std::string earlier = std::filesystem::path(path).replace_extension(format(".invoke{}.tflite", i + 1));
    DEPUTY_TRY(save_arrays(reproducer_files(earlier), model->graphs[0], invokes[i], expected[i], files));
  }
  return save_reproducer(path, *model, invokes.back(), expected.back(), files);
}

}  // namespace deputy::conformance
