// Values as bytes: integers as they lie in memory, lists behind a 64-bit count, and a struct as the fields that it
// lists.
#pragma once

#include <cstring>
#include <string>
#include <tuple>
#include <vector>

#include "deputy/base/bytes.h"
#include "deputy/base/result.h"

// The struct's members, in their order on the wire.
#define DEPUTY_FIELDS(...)                            \
  auto tied() { return std::tie(__VA_ARGS__); }       \
  auto tied() const { return std::tie(__VA_ARGS__); } \
  static auto fields(auto& self) { return self.tied(); }

namespace deputy::wire {

using Buffer = std::vector<std::byte>;

template <class T>
void put(Buffer& out, const T& value) {
  if constexpr (std::is_integral_v<T>) {
    out.resize(out.size() + sizeof value);
    std::memcpy(&out[out.size() - sizeof value], &value, sizeof value);
  } else if constexpr (requires { T::fields(value); }) {
    std::apply([&](const auto&... fields) { (put(out, fields), ...); }, T::fields(value));
  } else if constexpr (sizeof(value[0]) == 1) {
    put(out, uint64_t{value.size()});
    const Bytes bytes = std::as_bytes(std::span(value));
    out.insert(out.end(), bytes.begin(), bytes.end());
  } else {
    put(out, uint64_t{value.size()});
    for (const auto& item : value) put(out, item);
  }
}

// Takes a value off the front of `in`; false if that ends too soon. Lists grow only as their items arrive, and Bytes
// point into `in`.
template <class T>
bool take(Bytes& in, T& value) {
  if constexpr (std::is_integral_v<T>) {
    static_assert(!std::is_same_v<T, bool>, "not every byte is a bool");
    if (in.size() < sizeof value) return false;
    std::memcpy(&value, in.data(), sizeof value);
    in = in.subspan(sizeof value);
  } else if constexpr (requires { T::fields(value); }) {
    return std::apply([&](auto&... fields) { return (take(in, fields) && ...); }, T::fields(value));
  } else {
    uint64_t count = 0;
    if (!take(in, count) || count > in.size()) return false;
    if constexpr (sizeof(value[0]) == 1) {
      value = T(reinterpret_cast<typename T::const_pointer>(in.data()), count);
      in = in.subspan(count);
    } else {
      for (value.clear(); count > 0; --count) {
        if (!take(in, value.emplace_back())) return false;
      }
    }
  }
  return true;
}

}  // namespace deputy::wire
