// What `diff` and the child that has the backends send each other. Both are the same program.
#pragma once

#include "deputy/base/wire.h"
#include "deputy/runtime/plan/trial.h"

namespace deputy::conformance {

struct SentArray {
  int32_t key = 0;
  int32_t type = 0;
  std::vector<int32_t> shape;
  std::string bytes;
  DEPUTY_FIELDS(key, type, shape, bytes)
};

using SentValues = std::vector<SentArray>;

inline SentValues to_send(const Values& values) {
  SentValues sent;
  for (const auto& [key, value] : values)
    sent.push_back({key,
                    static_cast<int32_t>(value.type),
                    {value.shape.begin(), value.shape.end()},
                    {reinterpret_cast<const char*>(value.bytes.data()), value.bytes.size()}});
  return sent;
}

inline Values received(const SentValues& sent) {
  Values values;
  for (const SentArray& each : sent) {
    const Bytes bytes = std::as_bytes(std::span(each.bytes));
    values[each.key] = {static_cast<ElementType>(each.type), Shape(each.shape), {bytes.begin(), bytes.end()}};
  }
  return values;
}

template <class T>
std::string encode_message(const T& value) {
  wire::Buffer buffer;
  wire::put(buffer, value);
  return {reinterpret_cast<const char*>(buffer.data()), buffer.size()};
}

// A backend that writes where it should not may have damaged it.
template <class T>
Result<T> decode_message(const std::string& text) {
  Bytes rest = std::as_bytes(std::span(text));
  T value;
  DEPUTY_REQUIRE(wire::take(rest, value), "a message from the backend's process is damaged");
  return value;
}

}  // namespace deputy::conformance
