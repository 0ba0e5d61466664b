#include "buffers.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace deputy::python {
namespace {

Buffer* buffer_in(nb::handle object) { return object.is_none() ? nullptr : &nb::cast<Buffer&>(object); }

Status check_use(const Graph& graph, int index, const Buffer& buffer, bool is_written) {
  const ElementType type = graph.tensors[index].type;
  DEPUTY_REQUIRE(buffer.type == to_string(type), "{} is {}, but its buffer is {}", graph.tensor_label(index), type,
                 buffer.type);
  DEPUTY_REQUIRE(buffer.is_writable || !is_written, "{} is written, but its buffer is a read-only array",
                 graph.tensor_label(index));
  DEPUTY_REQUIRE(buffer.writers == 0 && (buffer.readers == 0 || !is_written),
                 "the buffer of {} is in use by a run on another thread", graph.tensor_label(index));
  return {};
}

// An input takes its buffer's shape if the model allows that. LiteRT sees every array as flat, so that is tried too.
Result<Shape> shape_for(const Runner& runner, int input, const Shape& given) {
  const TensorView current = runner.input(input);
  if (given == current.shape) return given;
  const Tensor& tensor = *current.info;
  const std::span<const int32_t> pattern = tensor.signature.empty() ? tensor.shape.dims() : tensor.signature;
  const auto fits = [&](const Shape& shape) {
    return std::ranges::equal(pattern, shape,
                              [](int32_t allowed, int32_t size) { return allowed == -1 || allowed == size; });
  };
  if (fits(given)) return given;
  if (given.elements() == current.shape.elements()) return current.shape;
  const Shape flat{static_cast<int32_t>(given.elements())};
  DEPUTY_REQUIRE(fits(flat), "{} has shape {}, but its buffer has {}",
                 runner.graph().tensor_label(runner.input_tensor(input)), current.shape, given);
  return flat;
}

Status bind_port(Runner& runner, bool is_input, int index, const Buffer* buffer) {
  if (buffer == nullptr)
    return is_input ? runner.bind_input(index, std::nullopt) : runner.bind_output(index, std::nullopt);
  return is_input ? runner.bind_input(index, buffer->memory) : runner.bind_output(index, buffer->memory);
}

Shape buffer_shape(const std::vector<int64_t>& dims) { return or_raise(PyExc_ValueError, Shape::checked(dims)); }

Buffer allocate_buffer(std::string type, const std::vector<int64_t>& dims, size_t size) {
  const Shape shape = buffer_shape(dims);
  return {or_raise(PyExc_MemoryError, TensorBuffer::allocate(size)), std::move(type), shape};
}

Buffer borrow_buffer(std::string type, const std::vector<int64_t>& dims, const Buffer::HostBytes& array,
                     bool is_writable) {
  if (array.size() == 0) return allocate_buffer(std::move(type), dims, 0);  // its address may be null
  auto* const data = reinterpret_cast<std::byte*>(const_cast<uint8_t*>(array.data()));
  return {TensorBuffer({data, array.size()}), std::move(type), buffer_shape(dims), is_writable, array};
}

nb::object view_of(Buffer& buffer) {
  const std::span<std::byte> bytes = buffer.memory.bytes();
  const nb::object owner = nb::find(&buffer);
  if (buffer.is_writable) return nb::cast(nb::ndarray<nb::numpy, uint8_t>(bytes.data(), {bytes.size()}, owner));
  return nb::cast(nb::ndarray<nb::numpy, const uint8_t>(bytes.data(), {bytes.size()}, owner));
}

void expect_available(const Buffer& buffer, bool to_write) {
  if (buffer.writers > 0 || (to_write && buffer.readers > 0))
    raise(PyExc_RuntimeError, "the buffer is in use by a run on another thread");
}

}  // namespace

BufferUse::BufferUse(Runner& runner, BoundBuffers& bound, const nb::list& inputs, const nb::list& outputs) {
  const int input_count = runner.input_count(), port_count = input_count + runner.output_count();
  if (static_cast<int>(inputs.size()) != input_count || static_cast<int>(outputs.size()) != runner.output_count())
    raise(PyExc_ValueError, "there must be a buffer, or None, for each input and output");
  const auto object_at = [&](int port) -> nb::object {
    return port < input_count ? inputs[port] : outputs[port - input_count];
  };

  // Nothing changes until every buffer has been checked.
  std::vector<std::pair<int, Shape>> shapes;
  shapes.reserve(input_count);
  counts_.reserve(port_count);
  for (int port = 0; port < port_count; ++port) {
    Buffer* buffer = buffer_in(object_at(port));
    if (buffer == nullptr) continue;
    const bool is_input = port < input_count;
    const int tensor = is_input ? runner.input_tensor(port) : runner.output_tensor(port - input_count);
    const bool is_written = !is_input || runner.graph().tensors[tensor].is_variable;
    or_raise(PyExc_RuntimeError, check_use(runner.graph(), tensor, *buffer, is_written));
    if (is_input) shapes.emplace_back(port, or_raise(PyExc_RuntimeError, shape_for(runner, port, buffer->shape)));
    counts_.push_back(is_written ? &buffer->writers : &buffer->readers);
  }

  for (const auto& [input, shape] : shapes) or_raise(PyExc_RuntimeError, runner.resize_input(input, shape));
  bound.resize(port_count, nb::none());
  for (int port = 0; port < port_count; ++port) {
    nb::object object = object_at(port);
    if (object.is(bound[port])) continue;
    const bool is_input = port < input_count;
    or_raise(PyExc_RuntimeError, bind_port(runner, is_input, is_input ? port : port - input_count, buffer_in(object)));
    replaced_.push_back(std::exchange(bound[port], std::move(object)));
  }
  for (int* count : counts_) ++*count;
}

BufferUse::~BufferUse() {
  for (int* count : counts_) --*count;
}

void define_buffer(nb::module_& module) {
  nb::class_<Buffer>(module, "Buffer")
      .def_static("allocate", &allocate_buffer)
      .def_static("borrow", &borrow_buffer, nb::arg(), nb::arg(), nb::arg().noconvert(), nb::arg())
      .def("view", &view_of)
      .def("expect_available", &expect_available);
}

}  // namespace deputy::python
