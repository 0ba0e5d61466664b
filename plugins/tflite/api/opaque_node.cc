// TfLiteOpaqueNode, which is a TfLiteNode.
#include <utility>

#include "deputy/tflite/api/opaque.h"

using namespace deputy;
using namespace deputy::tflite;

namespace {

using List = TfLiteIntArray* TfLiteNode::*;

int count_in(const TfLiteOpaqueNode* node, List list, const char* function = __builtin_FUNCTION()) {
  return is_present(node, "node", function) ? static_cast<int>(items(plain(node)->*list).size()) : -1;
}

// Past the end is no mistake: that is how a kernel asks for an optional input.
int tensor_in(const TfLiteOpaqueNode* node, List list, int index, const char* function = __builtin_FUNCTION()) {
  return index >= 0 && index < count_in(node, list, function) ? (plain(node)->*list)->data[index] : kAbsent;
}

TfLiteStatus give_list(const TfLiteOpaqueNode* node, List list, const int** tensors, int* count,
                       const char* function = __builtin_FUNCTION()) {
  if (!is_present(node, "node", function) || !is_present(tensors, "place for the list", function) ||
      !is_present(count, "place for the count", function))
    return kTfLiteError;
  *tensors = items(plain(node)->*list).data();
  *count = count_in(node, list);
  return kTfLiteOk;
}

}  // namespace

int TfLiteOpaqueNodeNumberOfInputs(const TfLiteOpaqueNode* node) { return count_in(node, &TfLiteNode::inputs); }
int TfLiteOpaqueNodeNumberOfOutputs(const TfLiteOpaqueNode* node) { return count_in(node, &TfLiteNode::outputs); }

int TfLiteOpaqueNodeGetInputTensorIndex(const TfLiteOpaqueNode* node, int index) {
  return tensor_in(node, &TfLiteNode::inputs, index);
}
int TfLiteOpaqueNodeGetOutputTensorIndex(const TfLiteOpaqueNode* node, int index) {
  return tensor_in(node, &TfLiteNode::outputs, index);
}

const TfLiteOpaqueTensor* TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext* context, const TfLiteOpaqueNode* node,
                                                   int index) {
  const int tensor = tensor_in(node, &TfLiteNode::inputs, index);
  return tensor != kAbsent ? TfLiteOpaqueContextGetOpaqueTensor(context, tensor) : nullptr;
}

TfLiteOpaqueTensor* TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext* context, const TfLiteOpaqueNode* node, int index) {
  const int tensor = tensor_in(node, &TfLiteNode::outputs, index);
  return tensor != kAbsent ? TfLiteOpaqueContextGetOpaqueTensor(context, tensor) : nullptr;
}

TfLiteStatus TfLiteOpaqueNodeInputs(const TfLiteOpaqueNode* node, const int** tensors, int* count) {
  return give_list(node, &TfLiteNode::inputs, tensors, count);
}
TfLiteStatus TfLiteOpaqueNodeOutputs(const TfLiteOpaqueNode* node, const int** tensors, int* count) {
  return give_list(node, &TfLiteNode::outputs, tensors, count);
}
TfLiteStatus TfLiteOpaqueNodeTemporaries(const TfLiteOpaqueNode* node, const int** tensors, int* count) {
  return give_list(node, &TfLiteNode::temporaries, tensors, count);
}

TfLiteStatus TfLiteOpaqueNodeSetTemporaries(TfLiteOpaqueNode* node, const int* tensors, int count) {
  if (!is_present(node, "node") || (count > 0 && !is_present(tensors, "list"))) return kTfLiteError;
  TfLiteIntArray* list = TfLiteIntArrayCreate(count);
  if (list == nullptr) return kTfLiteError;
  std::copy_n(tensors, count, &list->data[0]);
  std::free(std::exchange(plain(node)->temporaries, list));
  return kTfLiteOk;
}

void* TfLiteOpaqueNodeGetUserData(const TfLiteOpaqueNode* node) {
  return is_present(node, "node") ? plain(node)->user_data : nullptr;
}
void* TfLiteOpaqueNodeGetBuiltinData(const TfLiteOpaqueNode* node) {
  return is_present(node, "node") ? plain(node)->builtin_data : nullptr;
}

TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const TfLiteOpaqueNode* node, const void** data, int* size) {
  if (!is_present(node, "node") || !is_present(data, "place for the data") || !is_present(size, "place for the size"))
    return kTfLiteError;
  *data = plain(node)->custom_initial_data;
  *size = plain(node)->custom_initial_data_size;
  return kTfLiteOk;
}
