// What the operators that call subgraphs have in common.
#pragma once

#include "deputy/runtime/execute/call.h"

namespace deputy {

class Caller : public Intrinsic {
 public:
  void describe(Step& step) const override;

 protected:
  using Tensors = std::span<const int32_t>;

  Caller(const Site& site, std::span<const int32_t> callees);

  static Status expect_same_types(const Graph& from, Tensors given, const Graph& to, Tensors taken,
                                  std::string_view what);
  Status check_arguments(const Call& call, Tensors arguments) const;
  Status check_results(const Call& call) const;

  // If the tensor is a constant and every callee can be planned for it, passes it as one, once and for all.
  Result<std::optional<KnownValue>> pass_if_constant(size_t argument, int tensor);
  void pass(Call& call, size_t argument, int tensor) const {
    call.pass(argument, overlay_.tensor(tensor).shape, overlay_.bytes(tensor), !overlay_.is_constant(tensor));
  }

  // For a subgraph that may never run. An error of its own, as when these shapes do not suit it, belongs to the invoke
  // that calls it. An operator or a backend that is missing is news now.
  Result<bool> try_to_prepare(Call& call) const;

  Status run_call(Call& call) const;

  // Whether all of its operands have addresses. Those that live in a variable get theirs during the run.
  bool has_memory() const;

  std::span<std::byte> memory_of(int tensor) const {
    return {static_cast<std::byte*>(overlay_.buffer(tensor).data), overlay_.buffer(tensor).size};
  }

  int times_passed(int tensor) const { return times_passed_.at(tensor); }

  std::vector<Call> calls_;

 private:
  Constants& constants_;
  std::map<int32_t, int> times_passed_;  // by tensor
  std::map<int32_t, int> passed_as_constant_;
};

std::unique_ptr<Intrinsic> make_loop(const Intrinsic::Site& site, std::span<const int32_t> callees);

}  // namespace deputy
