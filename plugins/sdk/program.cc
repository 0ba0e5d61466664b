#include "deputy/sdk/program.h"

#include "deputy/base/abi_errors.h"

namespace deputy::sdk {

Status Run::resize_output(int tensor, const Shape& shape, size_t size) const {
  return call_across(raw_.resize_output, &raw_, tensor, DeputyShape{shape.rank(), shape.begin()}, size);
}

Status Run::will_overwrite(int output, size_t offset, size_t size) const {
  return call_across(raw_.will_overwrite, &raw_, output, offset, size);
}

void Partition::offer_in_place(int input, int output, size_t range_count, size_t byte_count) const {
  if (!DEPUTY_HAS_FIELD(&raw_, DeputyCompile, offer_in_place) || raw_.offer_in_place == nullptr) return;
  const DeputyInPlace offer{sizeof offer, input, output, range_count, byte_count};
  raw_.offer_in_place(&raw_, &offer);
}

namespace detail {

Status hand_over(Compiled compiled, DeputyCompile& compile, void** program) {
  if (!compiled.ok()) return compiled.error();
  compile.scratch_size = (*compiled)->scratch_size();
  *program = compiled->release();
  return {};
}

DeputyStatus run_program(void* program, DeputyRun* run, DeputyError* error) {
  return run_program_timed(program, run, nullptr, error);
}

DeputyStatus run_program_timed(void* program, DeputyRun* run, DeputyTimings* timings, DeputyError* error) {
  return answer_across(error, [&] { return static_cast<Program*>(program)->run(Run(*run, timings)); });
}

void release_program(void* program) { delete static_cast<Program*>(program); }

}  // namespace detail
}  // namespace deputy::sdk
