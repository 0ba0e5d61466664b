// The opaque handles are the plain structs under other names.
#pragma once

#include "deputy/tflite/api/checks.h"
#include "tensorflow/lite/c/c_api_opaque.h"

struct TfLiteOpaqueTensorBuilder : TfLiteTensor {};

namespace deputy::tflite {

inline TfLiteTensor* plain(const TfLiteOpaqueTensor* tensor) {
  return reinterpret_cast<TfLiteTensor*>(const_cast<TfLiteOpaqueTensor*>(tensor));
}
inline TfLiteNode* plain(const TfLiteOpaqueNode* node) {
  return reinterpret_cast<TfLiteNode*>(const_cast<TfLiteOpaqueNode*>(node));
}
inline TfLiteContext* plain(const TfLiteOpaqueContext* context) {
  return reinterpret_cast<TfLiteContext*>(const_cast<TfLiteOpaqueContext*>(context));
}

// Writes a result where the caller wants it.
template <class T>
Status give(T* place, std::type_identity_t<T> value) {
  DEPUTY_REQUIRE(place != nullptr, "the place for a result is null");
  *place = value;
  return {};
}

}  // namespace deputy::tflite
