// What lowering makes of a partition: launches of kernels over values that have no memory yet.
#pragma once

#include <functional>
#include <optional>

#include "deputy/gpu/kernels.h"
#include "deputy/platform/memory.h"
#include "deputy/sdk/lowering/values.h"

namespace deputy::gpu {

using Contents = std::vector<std::byte>;

template <class T>
Contents contents_of(const std::vector<T>& values) {
  const Bytes bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

constexpr bool is_float(int type) { return type == kFloat32 || type == kFloat16; }
constexpr bool is_byte(int type) { return type == kInt8 || type == kUint8; }
constexpr size_t size_of(int type) { return is_byte(type) ? 1 : type == kFloat16 || type == kInt16 ? 2 : 4; }

struct Value : sdk::lowering::Value {
  int type = kFloat32;
  int64_t count = 0;
  int parts = 1;  // a tensor's element of 64 bits or more counts as several int32

  // Makes a constant's bytes. It is a function so that claiming a node need not pack its weights.
  std::function<Result<Contents>()> contents;
  int made_from = kAbsent;  // the host's constant that is not needed after that

  size_t size() const { return count * size_of(type); }
};

// How an operand is broadcast: result i meets its element i / skip % count * run + i % run.
struct Broadcast {
  int64_t skip = 1;
  int64_t count = 1;
  int64_t run = 1;
};

// An elementwise function that a kernel applies to its results before it stores them.
struct PostOp {
  int function = kIdentity;
  int arithmetic = kReal;
  Stage stage{};
  Value* operand = nullptr;  // without one it takes the immediate, or the input of the post-op before
  Broadcast broadcast;
  bool takes_earlier_input = false;
  bool is_swapped = false;  // the operand is the function's first argument
};

struct Step {
  Variant variant;  // with the specialization constants that only its rule knows
  std::vector<std::byte> parameters;
  int groups = 0;
  Value* result = nullptr;
  Value* first = nullptr;
  Value* second = nullptr;
  Value* table = nullptr;
  std::vector<PostOp> chain;
  std::vector<int32_t> nodes;

  // By slot; null where there is none.
  std::array<Value*, kSlots> values() const {
    std::array<Value*, kSlots> all{result, first, second, table};
    for (size_t i = 0; i < chain.size(); ++i) all[kOperand0 + i] = chain[i].operand;
    return all;
  }

  // The chain's operands come first, and so fusion tries them first.
  std::array<Value*, kSlots - 1> reads() const {
    std::array<Value*, kSlots - 1> all{};
    std::copy_n(values().rbegin(), all.size(), all.begin());
    return all;
  }
  const Value* writes() const { return result; }
};

using Steps = std::vector<std::unique_ptr<Step>>;

// A kernel cannot fail, so the extremes of the indices that one has followed go back to the host.
struct IndexCheck {
  int node = 0;
  Value* lowest = nullptr;  // each [axis, word of an index]
  Value* highest = nullptr;
  std::vector<int32_t> sizes;  // of the axes
};

Divisor divisor(int64_t value);
Factor factor(double real);

}  // namespace deputy::gpu
