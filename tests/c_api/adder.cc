#include "adder.h"

namespace deputy::test {
namespace {

bool is_addition(const TfLiteRegistration& op) {
  return op.builtin_code == kTfLiteBuiltinAdd ||
         (op.builtin_code == kTfLiteBuiltinCustom && std::string_view(op.custom_name) == "Plus");
}

}  // namespace

struct Adder::Kernel {
  Adder& owner;
  std::string nodes;
  std::vector<std::array<int, 3>> sums;  // two inputs and an output
};

Ints plan_of(TfLiteContext* context) {
  TfLiteIntArray* plan = nullptr;
  return context->GetExecutionPlan(context, &plan) == kTfLiteOk ? items(plan) : Ints{-1};
}

Adder::Adder(std::optional<Ints> nodes, int64_t delegate_flags)
    : TfLiteDelegate(TfLiteDelegateCreate()), nodes_(std::move(nodes)) {
  flags = delegate_flags;
  Prepare = [](TfLiteContext* context, TfLiteDelegate* self) {
    return static_cast<Adder*>(self)->prepare_graph(context);
  };
  CopyFromBufferHandle = [](TfLiteContext*, TfLiteDelegate* self, TfLiteBufferHandle handle, TfLiteTensor* tensor) {
    static_cast<Adder*>(self)->calls_.push_back(format("copy {}", handle));
    std::ranges::copy(static_cast<Adder*>(self)->buffers.at(handle), tensor->data.f);
    return kTfLiteOk;
  };
  FreeBufferHandle = [](TfLiteContext*, TfLiteDelegate* self, TfLiteBufferHandle* handle) {
    static_cast<Adder*>(self)->calls_.push_back(format("release {}", std::exchange(*handle, kTfLiteNullBufferHandle)));
  };
}

TfLiteStatus Adder::prepare_graph(TfLiteContext* context) {
  calls_.emplace_back("Prepare");
  if (on_delegate_prepare) TF_LITE_ENSURE_STATUS(on_delegate_prepare(context));
  Ints wanted;
  for (const int index : plan_of(context)) {
    TfLiteNode* node = nullptr;
    TfLiteRegistration* registration = nullptr;
    TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, index, &node, &registration));
    if (is_addition(*registration) && (!nodes_ || std::ranges::count(*nodes_, index) > 0)) wanted.push_back(index);
  }
  return replace(context, wanted);
}

TfLiteStatus Adder::replace(TfLiteContext* context, const Ints& nodes) {
  TfLiteRegistration registration{.custom_name = "Adder", .version = 1};
  registration.init = [](TfLiteContext* host, const char* buffer, size_t length) -> void* {
    EXPECT_EQ(length, 0);
    const auto& params = *reinterpret_cast<const TfLiteDelegateParams*>(buffer);
    Kernel kernel{*static_cast<Adder*>(params.delegate), join(items(params.nodes_to_replace), " ")};
    kernel.owner.calls_.push_back("init " + kernel.nodes);
    if (kernel.owner.on_init) kernel.owner.on_init(host, params);
    for (const int index : items(params.nodes_to_replace)) {
      TfLiteNode* node = nullptr;
      TfLiteRegistration* original = nullptr;
      host->GetNodeAndRegistration(host, index, &node, &original);
      if (is_addition(*original))
        kernel.sums.push_back({node->inputs->data[0], node->inputs->data[1], node->outputs->data[0]});
    }
    return new Kernel(kernel);
  };
  registration.free = [](TfLiteContext*, void* state) {
    const std::unique_ptr<Kernel> kernel(static_cast<Kernel*>(state));
    kernel->owner.calls_.push_back("free " + kernel->nodes);
  };
  registration.prepare = [](TfLiteContext* host, TfLiteNode* node) {
    return static_cast<Adder*>(node->delegate)->prepare_kernel(host, node);
  };
  registration.invoke = [](TfLiteContext* host, TfLiteNode* node) {
    return static_cast<Adder*>(node->delegate)->invoke_kernel(host, node);
  };
  const std::unique_ptr<TfLiteIntArray, decltype(&TfLiteIntArrayFree)> list(array_of(nodes), TfLiteIntArrayFree);
  return context->ReplaceNodeSubsetsWithDelegateKernels(context, registration, list.get(), this);
}

// Without being asked to, the host need not have carried a resize through to its outputs.
TfLiteStatus Adder::prepare_kernel(TfLiteContext* context, TfLiteNode* node) {
  const auto& kernel = *static_cast<Kernel*>(node->user_data);
  calls_.push_back("prepare " + kernel.nodes);
  if (on_prepare) TF_LITE_ENSURE_STATUS(on_prepare(context, node));
  if (flags != kTfLiteDelegateFlagsAllowDynamicTensors) return kTfLiteOk;
  const TfLiteIntArray* dims = context->tensors[kernel.sums[0][0]].dims;
  for (const int output : items(node->outputs))
    TF_LITE_ENSURE_STATUS(context->ResizeTensor(context, &context->tensors[output], TfLiteIntArrayCopy(dims)));
  return kTfLiteOk;
}

TfLiteStatus Adder::invoke_kernel(TfLiteContext* context, TfLiteNode* node) {
  const auto& kernel = *static_cast<Kernel*>(node->user_data);
  calls_.push_back("invoke " + kernel.nodes);
  if (on_invoke) TF_LITE_ENSURE_STATUS(on_invoke(context, node));
  std::map<int, Floats> values;
  for (const int index : items(node->inputs)) {
    const TfLiteTensor& tensor = context->tensors[index];
    if (tensor.type == kTfLiteFloat16) {
      values[index] = {to_float(Float16{tensor.data.f16->data})};
    } else {
      values[index] = tensor.data_is_stale ? buffers.at(tensor.buffer_handle) : read(&tensor);
    }
  }
  for (const auto& [left, right, sum] : kernel.sums) {
    const Floats &a = values.at(left), &b = values.at(right);
    for (size_t i = 0; i < a.size(); ++i) values[sum].push_back(a[i] + b[i % b.size()]);
  }
  for (const int index : items(node->outputs)) {
    TfLiteTensor& tensor = context->tensors[index];
    tensor.data_is_stale = tensor.buffer_handle != kTfLiteNullBufferHandle;
    if (tensor.data_is_stale) {
      buffers[tensor.buffer_handle] = values.at(index);
    } else {
      TF_LITE_ENSURE_STATUS(write(&tensor, values.at(index)));
    }
  }
  return kTfLiteOk;
}

}  // namespace deputy::test
