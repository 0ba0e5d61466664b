// The quantizer knows tensors only as bytes, and specs and reports as JSON.
#include "quantizer.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "deputy/base/guard.h"
#include "deputy/data/limit_checker.h"
#include "deputy/data/slot.h"
#include "deputy/platform/text_file.h"
#include "deputy/quantize/calibrator.h"
#include "deputy/quantize/shadow.h"
#include "deputy/registry/options.h"
#include "deputy/report/html/page.h"
#include "deputy/report/quantization.h"
#include "interpreter.h"
#include "registerers.h"
#include "waiting.h"

namespace deputy::python {
namespace {

using Dims = std::vector<int64_t>;
using Value = std::tuple<std::string, Dims, nb::bytes>;  // the name of its type, its shape and its contents

Bytes bytes_of(const nb::bytes& object) { return std::as_bytes(std::span(object.c_str(), object.size())); }

nb::bytes to_python(Bytes bytes) { return nb::bytes(bytes.data(), bytes.size()); }

Shape shape_of(const Dims& dims) { return or_raise(PyExc_ValueError, Shape::checked(dims)); }

ElementType type_of(const std::string& name) {
  auto type = ElementType::float32;
  while (is_known(type) && to_string(type) != name) type = static_cast<ElementType>(static_cast<int>(type) + 1);
  if (!is_known(type)) raise(PyExc_ValueError, format("{} is no tensor's type", name));
  return type;
}

std::vector<data::Array> arrays_of(const std::vector<Value>& values) {
  std::vector<data::Array> arrays;
  for (const auto& [name, dims, contents] : values) {
    arrays.push_back({type_of(name), shape_of(dims), {bytes_of(contents).begin(), bytes_of(contents).end()}});
  }
  return arrays;
}

quantize::Specs specs_of(const std::vector<std::string>& layers) {
  quantize::Specs specs;
  for (const std::string& json : layers) or_raise(PyExc_ValueError, apply_json(json, specs));
  return specs;
}

// TFLite's kernels need the C API's interpreter around them.
quantize::Environment environment_of(const std::string& backends, int threads, const nb::list& registerers) {
  quantize::Environment environment{.backends = backends, .threads = threads};
  if (registerers.empty()) return environment;
  TfLiteInterpreterOptions options;
  call_registerers(registerers, options);
  environment.registry = *options.registry;
  environment.open = [options](const std::shared_ptr<const Model>& model,
                               const quantize::Environment& now) -> Result<std::shared_ptr<Interpreter>> {
    TfLiteInterpreterOptions own = options;
    own.registry = now.registry;
    own.threads = now.threads;
    own.reports_events = false;
    if (!now.backends.empty()) own.backends = DEPUTY_TRY(parse_backend_list(now.backends));
    const std::shared_ptr<TfLiteInterpreter> host =
        DEPUTY_TRY(TfLiteInterpreter::create(model, own, TfLiteInterpreter::Operators::all));
    return std::shared_ptr<Interpreter>(host, &host->runtime());
  };
  return environment;
}

// Runs work without the GIL, one call at a time, and carries the exceptions of its calls back into Python around it.
class Worker {
 public:
  template <class Work>
  void run(const Work& work) {
    if (is_busy_)
      raise(PyExc_RuntimeError, "this object is already at work, on another thread or in a callback's caller");
    Status status;
    is_busy_ = true;
    without_gil([&] { status = guarded(work); });
    is_busy_ = false;
    if (raised_) std::rethrow_exception(std::exchange(raised_, nullptr));
    or_raise(PyExc_ValueError, status);
  }

  Status call_back(const std::function<void()>& call) {
    const nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      call();
      return {};
    } catch (const std::exception&) {
      raised_ = std::current_exception();
      return Error("Python raised an exception");
    }
  }

 private:
  bool is_busy_ = false;
  std::exception_ptr raised_;
};

class NativeCalibrator {
 public:
  NativeCalibrator(const nb::bytes& model, const std::string& backends, int threads, const nb::list& registerers,
                   nb::callable progress)
      : registerers_(registerers), progress_(std::move(progress)) {
    quantize::Environment environment = environment_of(backends, threads, registerers);
    environment.progress = [this](std::string_view stage, int done, int total) {
      return worker_.call_back([&] { progress_(text(stage), done, total); });
    };
    calibrator_ = or_raise(PyExc_ValueError, quantize::Calibrator::create(bytes_of(model), std::move(environment)));
  }

  // For each input, its names and its type.
  nb::list inputs(const std::string& signature) const {
    const int graph = or_raise(PyExc_ValueError, calibrator_->find_graph(signature));
    nb::list all;
    for (const data::Slot& slot : or_raise(PyExc_ValueError, data::make_slots(calibrator_->model(), {}, graph))) {
      nb::list names;
      for (const std::string& name : slot.names) names.append(text(name));
      all.append(nb::make_tuple(names, text(to_string(slot.tensor->type))));
    }
    return all;
  }

  void configure(int kept, bool resets_state) {
    worker_.run([&] {
      calibrator_->keep_samples(kept);
      calibrator_->reset_state_for_each_sample(resets_state);
      return Status();
    });
  }

  void prepare(const std::string& signature, const std::optional<std::vector<Dims>>& given) {
    std::optional<std::vector<Shape>> shapes;
    if (given) std::ranges::transform(*given, std::back_inserter(shapes.emplace()), shape_of);
    worker_.run([&] { return calibrator_->prepare(signature, shapes); });
  }

  void feed(const std::string& signature, const std::vector<Value>& values, const std::vector<double>& mean,
            const std::vector<double>& deviation) {
    std::vector<data::Array> arrays = arrays_of(values);
    worker_.run(
        [&] { return calibrator_->feed(std::move(arrays), signature, {.mean = mean, .deviation = deviation}); });
  }

  void feed_files(const std::string& signature, const nb::bytes& path, const std::vector<double>& mean,
                  const std::vector<double>& deviation) {
    const quantize::DataOptions data{.paths = {std::string(path.c_str(), path.size())},
                                     .picture = {.mean = mean, .deviation = deviation}};
    worker_.run([&] { return calibrator_->feed_files(data, signature); });
  }

  std::string statistics() {
    std::string json;
    worker_.run([&] { return json = to_json(calibrator_->statistics()), Status(); });
    return json;
  }

  void merge(const std::string& json) {
    worker_.run([&]() -> Status { return calibrator_->merge(DEPUTY_TRY(quantize::parse_statistics(json))); });
  }

  nb::bytes calibrate(const std::vector<std::string>& specs) {
    const quantize::Specs chosen = specs_of(specs);
    AlignedBuffer file;
    worker_.run([&]() -> Status {
      DEPUTY_TRY(chosen.check());
      file = DEPUTY_TRY(calibrator_->calibrate(chosen.ranges));
      return {};
    });
    return to_python(file.bytes());
  }

  // The model, and its report as JSON, as text and as a page.
  nb::tuple quantize(const std::vector<std::string>& specs, const std::optional<nb::callable>& metric, double at_least,
                     bool measures_layers) {
    quantize::Request request{.specs = specs_of(specs), .measures_layers = measures_layers};
    const auto score = [&](Bytes model) -> Result<double> {
      double value = 0;
      DEPUTY_TRY(worker_.call_back([&] { value = nb::cast<double>((*metric)(to_python(model))); }));
      return value;
    };
    if (metric) request.metric = {score, at_least};
    quantize::Quantized result;
    worker_.run([&]() -> Status {
      result = DEPUTY_TRY(calibrator_->quantize(request));
      return {};
    });
    const std::string json = to_json(result.report);
    return nb::make_tuple(to_python(result.file.bytes()), json, text(report::to_text(result.report)),
                          text(report::to_html(report::Page::quantize, json)));
  }

 private:
  nb::object registerers_;  // they may own the kernels
  nb::callable progress_;
  Worker worker_;
  std::unique_ptr<quantize::Calibrator> calibrator_;
};

class NativeShadow {
 public:
  NativeShadow(nb::bytes model, int graph, int node, const std::string& backends)
      : file_(std::move(model)),
        shadow_(or_raise(PyExc_ValueError,
                         quantize::Shadow::create(*or_raise(PyExc_ValueError, read_model(bytes_of(file_))),
                                                  {graph, node}, {.backends = backends}))) {}

  // For each output, the node's values and the twin's, and the figures of all runs so far.
  nb::list run(const std::vector<Value>& values) {
    or_raise(PyExc_ValueError, shadow_.run(arrays_of(values)));
    nb::list outputs;
    for (int i = 0; i < shadow_.output_count(); ++i) {
      const quantize::Deviation& deviation = shadow_.deviation(i);
      const std::vector<float> got = shadow_.output(i), twin = shadow_.twin().output(i);
      const Shape shape = shadow_.output_shape(i);
      outputs.append(nb::make_tuple(Dims(shape.begin(), shape.end()), to_python(std::as_bytes(std::span(got))),
                                    to_python(std::as_bytes(std::span(twin))), deviation.snr_db(),
                                    deviation.mean_error(), deviation.largest_error, deviation.clipped_share()));
    }
    return outputs;
  }

  std::pair<float, int> output_quantization(int index, std::optional<bool> followed_by_relu) const {
    const Quantization chosen = or_raise(PyExc_ValueError, shadow_.output_quantization(index, followed_by_relu));
    return {chosen.scale(), chosen.zero_point()};
  }

 private:
  nb::bytes file_;
  quantize::Shadow shadow_;
};

}  // namespace

void define_quantizer(nb::module_& module) {
  module.def("add_intermediate_tensors", [](const nb::bytes& model) {
    return to_python(or_raise(PyExc_ValueError, quantize::add_intermediate_tensors(bytes_of(model))).bytes());
  });
  module.def("decode_text",
             [](const nb::bytes& file) { return text(or_raise(PyExc_ValueError, decode_text(bytes_of(file)))); });
  module.def("check_limits", [](const std::string& type, const Dims& dims) {
    data::LimitChecker checker(or_raise(PyExc_ValueError, default_limits()));
    or_raise(PyExc_ValueError, checker.take(type_of(type), shape_of(dims)));
  });
  module.def("files_named_by", [](const nb::bytes& path) {
    nb::list files;
    for (const std::string& file : quantize::files_named_by(path.c_str())) files.append(nb::bytes(file.c_str()));
    return files;
  });
  module.def("complete_specs", [](const std::vector<std::string>& specs) { return to_json(specs_of(specs)); });
  nb::class_<NativeCalibrator>(module, "Calibrator")
      .def(nb::init<const nb::bytes&, const std::string&, int, const nb::list&, nb::callable>())
      .def("inputs", &NativeCalibrator::inputs)
      .def("configure", &NativeCalibrator::configure)
      .def("prepare", &NativeCalibrator::prepare, nb::arg(), nb::arg().none())
      .def("feed", &NativeCalibrator::feed)
      .def("feed_files", &NativeCalibrator::feed_files)
      .def("statistics", &NativeCalibrator::statistics)
      .def("merge", &NativeCalibrator::merge)
      .def("calibrate", &NativeCalibrator::calibrate)
      .def("quantize", &NativeCalibrator::quantize, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  nb::class_<NativeShadow>(module, "Shadow")
      .def(nb::init<nb::bytes, int, int, const std::string&>())
      .def("run", &NativeShadow::run)
      .def("output_quantization", &NativeShadow::output_quantization, nb::arg(), nb::arg().none());
}

}  // namespace deputy::python
