// How text and errors reach Python. Neither need be valid UTF-8, as both may quote a model's file.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "deputy/base/result.h"

namespace deputy::python {

namespace nb = nanobind;

inline nb::str text(std::string_view bytes) {
  PyObject* decoded = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

[[noreturn]] inline void raise(PyObject* type, std::string_view message) {
  PyErr_SetObject(type, text(message).ptr());
  throw nb::python_error();
}

inline void or_raise(PyObject* type, const Status& status) {
  if (!status.ok()) raise(type, status.error().message());
}

template <class T>
T or_raise(PyObject* type, Result<T> result) {
  if (!result.ok()) raise(type, result.error().message());
  return std::move(result).value();
}

}  // namespace deputy::python
