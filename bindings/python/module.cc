// deputy.lib._native, whose types are in _native.pyi. Only the package uses it.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "deputy/registry/loader.h"
#include "deputy/tflite/library.h"
#include "descriptions.h"
#include "engine.h"
#include "quantizer.h"
#include "saving.h"

namespace deputy::python {
namespace {

using Option = std::tuple<std::string, std::string, uintptr_t>;  // a name, and text or a handle
using Choice = std::pair<std::string, std::vector<Option>>;

BackendList backend_list(const std::string& written, const std::vector<Choice>& choices) {
  BackendList list = or_raise(PyExc_ValueError, parse_backend_list(written));
  for (const auto& [name, options] : choices) {
    BackendChoice& choice = list.emplace_back(BackendChoice{name});
    for (const auto& [key, value, handle] : options)
      choice.options.push_back({key, value, reinterpret_cast<void*>(handle)});
  }
  return list.empty() ? or_raise(PyExc_ValueError, default_backend_list()) : list;
}

struct Delegate {
  Delegate(const nb::bytes& file, const std::vector<std::pair<std::string, std::string>>& options) {
    const SharedLibrary library = or_raise(PyExc_OSError, search_delegate_library(file.c_str()));
    if (library.find("tflite_plugin_create_delegate") == nullptr)
      raise(PyExc_AttributeError, format("{} does not export tflite_plugin_create_delegate", file.c_str()));
    std::vector<const char*> keys, values;
    for (const auto& [key, value] : options) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
    made = or_raise(PyExc_ValueError, tflite::make_external_delegate(library, keys, values).within("{}", file.c_str()));
  }

  std::shared_ptr<TfLiteDelegate> made;
};

void define_engine(nb::module_& module) {
  nb::class_<Engine>(module, "Engine")
      .def("__init__",
           [](Engine* self, const nb::bytes& model, bool is_path, const std::string& written,
              const std::vector<Choice>& choices, int threads, bool preserves_tensors, const nb::list& registerers) {
             new (self) Engine(model, is_path, backend_list(written, choices), threads, preserves_tensors, registerers);
           })
      .def("graph_count", [](Engine& self) { return self.model().graphs.size(); })
      .def("graph", [](Engine& self, int index) { return describe(self.graph(index)); })
      .def("tensor", [](Engine& self, int graph, int index) { return describe(self.tensor(graph, index)); })
      .def("shape", [](Engine& self, int graph, int index) { return describe(self.shape(graph, index)); })
      .def("signatures", [](Engine& self) { return describe_each(self.model().signatures); })
      .def("plan",
           [](Engine& self, int graph) -> nb::object {
             const std::optional<Plan> plan = self.plan(graph);
             return plan ? nb::object(describe(*plan)) : nb::none();
           })
      .def("events", [](Engine& self, size_t first) { return describe_each(self.events(first)); })
      .def("view", &Engine::view)
      .def("read_strings", &Engine::read_strings)
      .def("write_strings", &Engine::write_strings)
      .def("apply_delegate", &Engine::apply_delegate)
      .def("resize", &Engine::resize)
      .def("allocate", &Engine::allocate)
      .def("invoke", [](Engine& self, int graph) { self.invoke(graph, nullptr); })
      .def("run", &Engine::run)
      .def("profile",
           [](Engine& self, int graph) {
             Profile profile;
             self.invoke(graph, &profile);
             return describe_each(profile);
           })
      .def("reset_variables", &Engine::reset_variables)
      .def("cancel", &Engine::cancel);
}

}  // namespace

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // an interpreter may outlive the module, as in a daemon thread
  module.attr("version") = DEPUTY_VERSION;
  module.def("load_library",
             [](const nb::bytes& path) { or_raise(PyExc_OSError, Registry::load_library(path.c_str())); });
  nb::class_<Delegate>(module, "Delegate")
      .def(nb::init<const nb::bytes&, const std::vector<std::pair<std::string, std::string>>&>())
      .def("address", [](Delegate& self) { return reinterpret_cast<uintptr_t>(self.made.get()); });
  define_buffer(module);
  define_engine(module);
  define_quantizer(module);
  define_saving(module);
}

}  // namespace deputy::python
