// An external delegate that claims nothing, and writes what its host shows it to the file in its first option, with one
// line of JSON for each node. With a second option it allows dynamic tensors, so that the host need not prepare the
// graph for it.
#include <fstream>

#include "deputy/tflite/layouts.h"
#include "deputy/tflite/params.h"

namespace {

using namespace deputy;
using tflite::items;

struct Spy : TfLiteDelegate {
  std::string path;
};

struct AsJson {
  std::string operator()(const std::string& text) const { return format("\"{}\"", text); }
  std::string operator()(const std::vector<int64_t>& list) const { return format("[{}]", join(list)); }
  std::string operator()(const std::vector<float>& list) const { return format("[{}]", join(list)); }
  std::string operator()(auto number) const { return format("{}", number); }
};

std::string describe(const TfLiteTensor& tensor) {
  const Tensor ours = tflite::from_c(tensor).value();
  size_t digest = 0;
  for (const std::byte byte : ours.data.value_or(Bytes()).first(ours.data ? std::min<size_t>(tensor.bytes, 64) : 0))
    digest = digest * 31 + static_cast<size_t>(byte);
  return format(R"("{} {} [{}] {} bytes, scale {} {}, [{}] [{}] along {}, variable {}, sparse {}, constant {} {}")",
                ours.type, ours.shape, join(ours.signature), tensor.bytes, tensor.params.scale,
                tensor.params.zero_point, join(ours.quantization.scales), join(ours.quantization.zero_points),
                ours.quantization.per_channel() ? ours.quantization.axis : 0, ours.is_variable,
                ours.sparsity.has_value(), ours.data.has_value(), digest);
}

TfLiteStatus prepare(TfLiteContext* context, TfLiteDelegate* delegate) {
  std::ofstream file(static_cast<Spy*>(delegate)->path, std::ios::app);
  TfLiteIntArray* plan = nullptr;
  TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
  for (const int index : items(plan)) {
    TfLiteNode* node = nullptr;
    TfLiteRegistration* registration = nullptr;
    TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, index, &node, &registration));
    std::vector<std::string> attributes, tensors;
    for (const Attribute& field :
         tflite::attributes_of(OpCode{registration->builtin_code}, INT32_MAX, node->builtin_data).fields) {
      attributes.push_back(format("\"{}\": {}", field.name, std::visit(AsJson(), field.value)));
    }
    for (const TfLiteIntArray* list : {node->inputs, node->outputs}) {
      for (const int tensor : items(list)) tensors.push_back(tensor >= 0 ? describe(context->tensors[tensor]) : "null");
    }
    file << format(
                R"({{"node": {}, "code": {}, "version": {}, "has_struct": {}, "attributes": {{{}}}, "tensors": [{}]}})",
                index, registration->builtin_code, registration->version, node->builtin_data != nullptr,
                join(attributes), join(tensors))
         << '\n';
  }
  return kTfLiteOk;
}

}  // namespace

extern "C" {

TFL_CAPI_EXPORT TfLiteDelegate* tflite_plugin_create_delegate(char**, char** values, size_t count,
                                                              void (*)(const char*)) {
  return new Spy{{.Prepare = prepare, .flags = count > 1 ? kTfLiteDelegateFlagsAllowDynamicTensors : 0}, values[0]};
}

TFL_CAPI_EXPORT void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) { delete static_cast<Spy*>(delegate); }

// The options table that an operator's struct comes from; null if it has no struct.
TFL_CAPI_EXPORT const char* table_of(int code) {
  const tflite::Layout* layout = tflite::find_layout(OpCode{code});
  return layout != nullptr ? layout->table : nullptr;
}
}
