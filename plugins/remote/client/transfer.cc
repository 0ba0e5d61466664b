#include "deputy/remote/client/transfer.h"

#include <algorithm>

#include "deputy/base/abi_errors.h"
#include "deputy/base/math.h"

namespace deputy::remote {

Status pack_run(const DeputyRun& run, size_t inputs, SharedMemory* memory, Run& request) {
  request.memory_size = 0;
  for (size_t i = 0; i < request.operands.size(); ++i) {
    Operand& operand = request.operands[i];
    const DeputyBuffer& buffer = *run.buffers[operand.tensor];
    operand.shape.is_known = buffer.shape.rank >= 0 ? 1 : 0;
    operand.shape.dims.assign(buffer.shape.dims, buffer.shape.dims + std::max(buffer.shape.rank, 0));
    operand.has_offset = i < inputs || buffer.data != nullptr ? 1 : 0;
    operand.offset = request.memory_size;
    operand.size = operand.has_offset != 0 ? buffer.size : 0;
    operand.bytes =
        i < inputs && memory == nullptr ? Bytes(static_cast<const std::byte*>(buffer.data), buffer.size) : Bytes();
    request.memory_size += round_up(operand.size, uint64_t{DEPUTY_BUFFER_ALIGNMENT}) + DEPUTY_BUFFER_ALIGNMENT;
  }
  if (memory == nullptr) return {};
  DEPUTY_TRY(memory->grow(request.memory_size));
  for (const Operand& input : std::span(request.operands).first(inputs)) {
    if (input.size > 0) std::memcpy(&memory->bytes()[input.offset], run.buffers[input.tensor]->data, input.size);
  }
  return {};
}

Status unpack_run(const Run& request, size_t inputs, const Indices& variables, SharedMemory* memory,
                  const RunResult& reply, DeputyRun& run) {
  // Nothing is written until all is known to fit, so that the run can be repeated.
  for (const bool writes : {false, true}) {
    auto carried = reply.operands.begin();
    for (size_t i = 0; i < request.operands.size(); ++i) {
      const Operand& asked = request.operands[i];
      if (i < inputs && !std::ranges::binary_search(variables, asked.tensor)) continue;
      Bytes bytes;
      if (memory != nullptr && asked.has_offset != 0) {
        bytes = memory->bytes().subspan(asked.offset, asked.size);
      } else {
        DEPUTY_REQUIRE(carried != reply.operands.end() && carried->tensor == asked.tensor,
                       "it did not return tensor {}", asked.tensor);
        const Operand& given = *carried++;
        bytes = given.bytes;
        DEPUTY_REQUIRE(asked.has_offset == 0 || bytes.size() == asked.size,
                       "it returned {} bytes for tensor {}, which has {}", bytes.size(), asked.tensor, asked.size);
        if (asked.has_offset == 0 && !writes)
          DEPUTY_TRY(call_across(run.resize_output, &run, asked.tensor, given.shape.abi(), bytes.size()));
      }
      if (writes && !bytes.empty()) std::memcpy(run.buffers[asked.tensor]->data, bytes.data(), bytes.size());
    }
    DEPUTY_REQUIRE(carried == reply.operands.end(), "it returned too many tensors");
  }
  return {};
}

}  // namespace deputy::remote
