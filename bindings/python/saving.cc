// Python writes its results as the command does, through OutputFiles.
#include "saving.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "deputy/base/guard.h"
#include "deputy/platform/output_file.h"
#include "waiting.h"

namespace deputy::python {
namespace {

void save_file(const nb::bytes& path, const nb::bytes& contents,
               const std::vector<std::pair<nb::bytes, std::string>>& protected_files) {
  OutputFiles files;
  for (const auto& [file, reason] : protected_files) files.protect(file.c_str(), reason);
  const std::string name = path.c_str();
  const Bytes bytes = std::as_bytes(std::span(contents.c_str(), contents.size()));
  std::exception_ptr interrupt;
  const auto check_interrupt = [&]() -> Status {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() == 0) return {};
    interrupt = std::make_exception_ptr(nb::python_error());
    return Error("interrupted");
  };
  Status status;
  without_gil([&] {
    status = guarded([&]() -> Status {
      DEPUTY_TRY(files.add(name, bytes));
      return files.commit({.check_interrupt = check_interrupt});
    });
  });
  if (interrupt) std::rethrow_exception(interrupt);
  if (files.system_error() == 0) return or_raise(PyExc_ValueError, status);
  // Given a number, OSError becomes its subclass, such as PermissionError.
  PyErr_SetObject(PyExc_OSError, nb::make_tuple(files.system_error(), text(status.error().message())).ptr());
  throw nb::python_error();
}

}  // namespace

void define_saving(nb::module_& module) { module.def("save", save_file); }

}  // namespace deputy::python
