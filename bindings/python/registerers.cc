#include "registerers.h"

#include <nanobind/stl/string.h>

#include "deputy_resolver.h"

namespace deputy::python {

void call_registerers(const nb::list& registerers, TfLiteInterpreterOptions& options) {
  const DeputyResolverExtension resolver{sizeof resolver, &options, TfLiteInterpreterOptionsAddCustomOp,
                                         TfLiteInterpreterOptionsAddBuiltinOp, TfLiteInterpreterOptionsAddOperator};
  const auto extensions = [&](std::string_view name) -> const void* {
    return name == DEPUTY_EXTENSION_RESOLVER ? &resolver : nullptr;
  };
  Registry& registry = options.registry.emplace();
  for (const nb::handle registerer : registerers) {
    if (nb::isinstance<nb::str>(registerer)) {
      or_raise(PyExc_ValueError, registry.add_registerer_by_name(nb::cast<std::string>(registerer), extensions));
      continue;
    }
    std::exception_ptr raised;  // the registry would keep only its text
    const auto call = [&](DeputyRegistry* address) {
      try {
        registerer(reinterpret_cast<uintptr_t>(address));
      } catch (const nb::python_error&) {
        raised = std::current_exception();
      }
    };
    const Status status = registry.add_registerer(call, extensions);
    if (raised) std::rethrow_exception(raised);
    or_raise(PyExc_ValueError, status);
  }
}

}  // namespace deputy::python
