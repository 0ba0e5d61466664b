#include "deputy/sdk/backend.h"

#include <stdexcept>

#include "deputy/base/abi_errors.h"

namespace deputy::sdk {
namespace {

const BackendDescription& description_at(void* user_data) { return static_cast<BackendTable*>(user_data)->source(); }

DeputyStatus list_devices(void* user_data, DeputyDeviceList* list, DeputyError* error) {
  return answer_across(error, [&]() -> Status {
    for (const std::string& device : DEPUTY_TRY(description_at(user_data).devices())) list->add(list, device.c_str());
    return {};
  });
}

DeputyStatus create_instance(void* user_data, const DeputyConfig* config, void** instance, DeputyError* error) {
  return answer_across(error, [&]() -> Status {
    *instance = DEPUTY_TRY(description_at(user_data).create(Config(*config))).release();
    return {};
  });
}

DeputyStatus claim_nodes(void* instance, DeputyClaim* raw, DeputyError* error) {
  return answer_across(error, [&] {
    Claim claim(*raw);
    return static_cast<Backend*>(instance)->claim(claim);
  });
}

DeputyStatus compile_partition(void* instance, DeputyCompile* raw, void** program, DeputyError* error) {
  return answer_across(error, [&] {
    return detail::hand_over(static_cast<Backend*>(instance)->compile(Partition(*raw)), *raw, program);
  });
}

void destroy_instance(void* instance) { delete static_cast<Backend*>(instance); }

DeputyStatus read_buffer(void* instance, const DeputyBuffer* from, void* to, DeputyError* error) {
  return answer_across(error, [&] { return static_cast<Backend*>(instance)->read(*from, to); });
}

DeputyStatus write_buffer(void* instance, const DeputyBuffer* to, const void* from, DeputyError* error) {
  return answer_across(error, [&] { return static_cast<Backend*>(instance)->write(*to, from); });
}

// A kernel for a builtin operator would go by the plain scales, which such details override.
Status expect_plain_quantization(const NodeView& view) {
  const Node& node = view.node();
  if (node.code == OpCode::shape || node.code == OpCode::rank || node.code == OpCode::custom) return {};
  for (const auto* tensors : {&node.inputs, &node.outputs}) {
    for (const int index : *tensors) {
      if (index == kAbsent) continue;
      const DeputyTensor& tensor = *view.graph().raw().tensors[index];
      DEPUTY_REQUIRE((tensor.flags & DEPUTY_TENSOR_CUSTOM_QUANTIZATION) == 0,
                     "tensor {} ('{}') has custom quantization, which only its vendor can read", index, tensor.name);
    }
  }
  return {};
}

}  // namespace

std::span<const DeputyPartition* const> Claim::preview() {
  const DeputyPartition* const* partitions = nullptr;
  const size_t count = raw_.preview(&raw_, &partitions);
  return {partitions, count};
}

std::span<const DeputyPartition* const> Claim::commit() {
  const DeputyPartition* const* partitions = nullptr;
  const size_t count = raw_.commit(&raw_, &partitions);
  return {partitions, count};
}

Status Backend::claim(Claim& claim) {
  for (const int index : claim.candidates()) {
    const NodeView node = claim.graph().node(index);
    Status verdict = expect_plain_quantization(node);
    if (verdict.ok()) verdict = supports(node);
    if (verdict.ok()) {
      claim.accept(index, group(node));
    } else {
      claim.decline(index, verdict.error().message());
    }
  }
  return {};
}

Status Backend::read(const DeputyBuffer&, void*) { return Error("the backend does not override read()"); }
Status Backend::write(const DeputyBuffer&, const void*) { return Error("the backend does not override write()"); }

const DeputyOptionValue& Config::find(std::string_view name) const {
  for (const DeputyOptionValue* option : all()) {
    if (option->name == name) return *option;
  }
  throw std::invalid_argument(format("the backend reads the option '{}', which it does not declare", name));
}

const void* Config::extension(const char* name) const {
  const bool can_ask = DEPUTY_HAS_FIELD(&raw_, DeputyConfig, extension) && raw_.extension != nullptr;
  return can_ask ? raw_.extension(&raw_, name) : nullptr;
}

Result<Bytes> Config::model_file() const {
  return read_model_file(static_cast<const DeputyModelExtension*>(extension(DEPUTY_EXTENSION_MODEL)));
}

Result<Bytes> read_model_file(const DeputyModelExtension* extension) {
  DEPUTY_REQUIRE(extension != nullptr,
                 "it needs the whole model, and its host lacks the extension " DEPUTY_EXTENSION_MODEL);
  ErrorSink sink;
  size_t size = 0;
  const auto* data = static_cast<const std::byte*>(extension->file(extension, &size, &sink));
  if (data == nullptr) return sink.status(DEPUTY_FAILED).error();
  return Bytes(data, size);
}

const void* BackendTable::find_extension(void* table, const char* extension_name) {
  static constexpr DeputyTimingExtension kTiming{sizeof(DeputyTimingExtension), detail::run_program_timed};
  const DeputyMemoryExtension& memory = static_cast<BackendTable*>(table)->memory_;
  const std::string_view wanted = extension_name;
  if (wanted == DEPUTY_EXTENSION_MEMORY && memory.memory != DEPUTY_MEMORY_HOST) return &memory;
  if (wanted == DEPUTY_EXTENSION_TOLERANCES) return static_cast<BackendTable*>(table)->tolerances_.or_null();
  return wanted == DEPUTY_EXTENSION_TIMING ? &kTiming : nullptr;
}

BackendTable::BackendTable(BackendDescription source)
    : DeputyBackend{}, source_(std::move(source)), memory_{sizeof memory_, source_.memory, read_buffer, write_buffer} {
  for (const Option& option : source_.options) {
    options_.push_back({sizeof(DeputyOption), option.name.c_str(), option.type, option.default_value.c_str(),
                        option.help.c_str(), option.choices.empty() ? nullptr : option.choices.c_str()});
  }
  for (const DeputyOption& option : options_) option_list_.push_back(&option);
  for (const auto& [op, type, bound] : source_.tolerances) tolerances_.add(op, static_cast<int32_t>(type), bound);
  static_cast<DeputyBackend&>(*this) = {.struct_size = sizeof(DeputyBackend),
                                        .abi_version = DEPUTY_ABI_VERSION,
                                        .flags = source_.flags,
                                        .name = source_.name.c_str(),
                                        .version = source_.version.c_str(),
                                        .description = source_.description.c_str(),
                                        .option_count = option_list_.size(),
                                        .options = option_list_.data(),
                                        .user_data = this,
                                        .devices = source_.devices ? list_devices : nullptr,
                                        .create = create_instance,
                                        .claim = claim_nodes,
                                        .compile = compile_partition,
                                        .run = detail::run_program,
                                        .release = detail::release_program,
                                        .destroy = destroy_instance,
                                        .extension = find_extension};
}

}  // namespace deputy::sdk
