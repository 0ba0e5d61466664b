#include "deputy/drivers/saved_model.h"

#include <algorithm>

namespace deputy::drivers {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

// Field numbers.
constexpr int kMapKey = 1;
constexpr int kMapValue = 2;
constexpr int kMetaGraphSignatures = 5;
constexpr int kSignatureInputs = 1;
constexpr int kSignatureOutputs = 2;
constexpr int kTensorInfoName = 1;
constexpr int kConfigIntraOpThreads = 2;
constexpr int kConfigInterOpThreads = 5;

constexpr const char* kDamaged = "its MetaGraphDef is damaged";

Result<uint64_t> take_varint(std::string_view& message) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !message.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(message.front());
    message.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return Error("{}", kDamaged);
}

void put_varint(std::string& message, uint32_t value) {
  for (; value >= 0x80; value >>= 7) message += static_cast<char>(value | 0x80);
  message += static_cast<char>(value);
}

// Every string or message that is stored under that number.
Result<std::vector<std::string_view>> fields(std::string_view message, uint64_t number) {
  std::vector<std::string_view> found;
  while (!message.empty()) {
    const uint64_t tag = DEPUTY_TRY(take_varint(message));
    uint64_t size = 0;
    switch (tag & 7) {
      case kVarint: DEPUTY_TRY(take_varint(message)); break;
      case kFixed64: size = 8; break;
      case kDelimited: size = DEPUTY_TRY(take_varint(message)); break;
      case kFixed32: size = 4; break;
      default: return Error("{}", kDamaged);
    }
    DEPUTY_REQUIRE(size <= message.size(), "{}", kDamaged);
    if (tag == (number << 3 | kDelimited)) found.push_back(message.substr(0, size));
    message.remove_prefix(size);
  }
  return found;
}

Result<std::string_view> field(std::string_view message, uint64_t number) {
  const std::vector<std::string_view> found = DEPUTY_TRY(fields(message, number));
  return found.empty() ? std::string_view() : found.back();
}

Result<std::vector<Layer>> read_layers(std::string_view signature, int number) {
  std::vector<Layer> layers;
  const std::vector<std::string_view> entries = DEPUTY_TRY(fields(signature, number));
  for (const std::string_view entry : entries) {
    const std::string_view name = DEPUTY_TRY(field(entry, kMapKey));
    const std::string_view tensor = DEPUTY_TRY(field(DEPUTY_TRY(field(entry, kMapValue)), kTensorInfoName));
    layers.push_back({std::string(name), std::string(tensor)});
  }
  std::ranges::sort(layers, {}, &Layer::name);
  return layers;
}

}  // namespace

Result<std::vector<SavedSignature>> read_signatures(std::string_view meta_graph) {
  std::vector<SavedSignature> signatures;
  const std::vector<std::string_view> entries = DEPUTY_TRY(fields(meta_graph, kMetaGraphSignatures));
  for (const std::string_view entry : entries) {
    SavedSignature signature{std::string(DEPUTY_TRY(field(entry, kMapKey)))};
    if (signature.key.starts_with("__saved_model_")) continue;
    const std::string_view definition = DEPUTY_TRY(field(entry, kMapValue));
    signature.inputs = DEPUTY_TRY(read_layers(definition, kSignatureInputs));
    signature.outputs = DEPUTY_TRY(read_layers(definition, kSignatureOutputs));
    signatures.push_back(std::move(signature));
  }
  std::ranges::sort(signatures, {}, &SavedSignature::key);
  return signatures;
}

std::string session_config(int threads) {
  std::string config;
  for (const int number : {kConfigIntraOpThreads, kConfigInterOpThreads}) {
    put_varint(config, number << 3 | kVarint);
    put_varint(config, threads);
  }
  return config;
}

}  // namespace deputy::drivers
