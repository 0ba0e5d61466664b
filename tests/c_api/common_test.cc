// The functions on arrays and on tensors that belong to no interpreter.
#include "app.h"

namespace deputy::test {
namespace {

template <class T>
T* on_heap(const T& value) {
  return new (std::malloc(sizeof value)) T(value);
}

TfLiteTensor dynamic_tensor(const Floats& values) {
  TfLiteTensor tensor{};
  TfLiteTensorReset(kTfLiteFloat32, "t", array_of({static_cast<int>(values.size())}), {}, nullptr, 0, kTfLiteDynamic,
                    nullptr, false, &tensor);
  EXPECT_EQ(TfLiteTensorRealloc(values.size() * sizeof(float), &tensor), kTfLiteOk);
  EXPECT_EQ(write(&tensor, values), kTfLiteOk);
  return tensor;
}

TfLiteQuantization one_scale(float scale) {
  TfLiteFloatArray* scales = TfLiteFloatArrayCreate(1);
  scales->data[0] = scale;
  return {kTfLiteAffineQuantization, on_heap(TfLiteAffineQuantization{scales, array_of({0}), 0})};
}

TfLiteSparsity* sparse_rows() {
  return on_heap(
      TfLiteSparsity{array_of({0}), nullptr,
                     on_heap(TfLiteDimensionMetadata{kTfLiteDimSparseCSR, 0, array_of({0, 1}), array_of({1})}), 1});
}

TEST(Common, Arrays) {
  EXPECT_EQ(TfLiteIntArrayGetSizeInBytes(3), 16);
  EXPECT_EQ(TfLiteFloatArrayGetSizeInBytes(2), 12);
  TfLiteIntArray* array = array_of({4, 5});
  TfLiteIntArray* copy = TfLiteIntArrayCopy(array);
  EXPECT_TRUE(TfLiteIntArrayEqual(array, copy));
  copy->data[1] = 6;
  EXPECT_FALSE(TfLiteIntArrayEqual(array, copy));
  EXPECT_FALSE(TfLiteIntArrayEqual(array, nullptr));
  EXPECT_TRUE(TfLiteIntArrayEqualsArray(copy, 2, Ints{4, 6}.data()));
  EXPECT_FALSE(TfLiteIntArrayEqualsArray(copy, 1, Ints{4}.data()));
  EXPECT_EQ(TfLiteIntArrayCopy(nullptr), nullptr);
  TfLiteIntArrayFree(array);
  std::free(copy);  // as a delegate's own copy of that function would

  TfLiteQuantization quantization = one_scale(0.25f);
  TfLiteFloatArray* scales = TfLiteFloatArrayCopy(static_cast<TfLiteAffineQuantization*>(quantization.params)->scale);
  TfLiteQuantizationFree(&quantization);
  EXPECT_EQ(quantization.params, nullptr);
  EXPECT_EQ(scales->data[0], 0.25f);
  TfLiteFloatArrayFree(scales);
  TfLiteSparsityFree(sparse_rows());
}

TEST(Common, ADynamicTensorGrowsIsCopiedAndIsFreed) {
  TfLiteTensor tensor = dynamic_tensor({1, 2}), other = dynamic_tensor({0});
  EXPECT_EQ(TfLiteTensorCopy(&tensor, &other), kTfLiteError);
  ASSERT_EQ(TfLiteTensorResizeMaybeCopy(8, &other, false), kTfLiteOk);
  ASSERT_EQ(TfLiteTensorCopy(&tensor, &other), kTfLiteOk);
  EXPECT_THAT(items(other.dims), ElementsAre(2));
  ASSERT_EQ(TfLiteTensorRealloc(1 << 20, &other), kTfLiteOk);
  EXPECT_EQ(other.data.f[1], 2);

  EXPECT_EQ(TfLiteTensorGetAllocationStrategy(&tensor), kTfLiteAllocationStrategyMalloc);
  EXPECT_EQ(TfLiteTensorGetBufferAddressStability(&tensor), kTfLiteRunStabilitySingleRun);
  EXPECT_EQ(TfLiteTensorGetDataStability(&tensor), kTfLiteRunStabilitySingleRun);
  EXPECT_EQ(TfLiteTensorGetDataKnownStep(&tensor), kTfLiteRunStepEval);
  EXPECT_EQ(TfLiteTensorGetShapeKnownStep(&tensor), kTfLiteRunStepEval);

  TfLiteTensorDataFree(&tensor);
  EXPECT_EQ(tensor.data.raw, nullptr);
  TfLiteTensorFree(&tensor);
  TfLiteTensorFree(&other);
  EXPECT_EQ(other.dims, nullptr);
}

TEST(Common, ACloneOwnsItsParts) {
  SKIP_ON_STOCK("2.17 lacks it");
  TfLiteTensor tensor = dynamic_tensor({1, 2});
  tensor.quantization = one_scale(3);
  tensor.sparsity = sparse_rows();
  EXPECT_EQ(TfLiteTensorGetDimsSignature(&tensor), tensor.dims);
  tensor.dims_signature = array_of({-1});
  TfLiteTensor clone = TfLiteTensorClone(tensor);
  TfLiteTensorFree(&tensor);
  EXPECT_THAT(read(&clone), ElementsAre(1, 2));
  EXPECT_THAT(items(TfLiteTensorGetDimsSignature(&clone)), ElementsAre(-1));
  EXPECT_EQ(static_cast<TfLiteAffineQuantization*>(clone.quantization.params)->scale->data[0], 3);
  EXPECT_THAT(items(clone.sparsity->dim_metadata[0].array_segments), ElementsAre(0, 1));
  TfLiteTensorFree(&clone);
}

TEST(Common, AnAllocatorGetsBackWhatItGave) {
  SKIP_ON_STOCK("2.17 lacks it");
  size_t in_use = 0;
  TfLiteAllocator allocator{&in_use};
  allocator.reallocate = [](void* total, void* memory, size_t before, size_t after, size_t) {
    *static_cast<size_t*>(total) += after - before;
    return std::realloc(memory, after);
  };
  allocator.allocate = [](void* total, size_t size, size_t) {
    *static_cast<size_t*>(total) += size;
    return std::malloc(size);
  };
  allocator.deallocate = [](void* total, void* memory, size_t size, size_t) {
    *static_cast<size_t*>(total) -= size;
    std::free(memory);
  };
  TfLiteTensor tensor{.allocation_type = kTfLiteDynamic};
  ASSERT_EQ(TfLiteTensorResizeMaybeCopyWithAllocator(100, &tensor, false, &allocator), kTfLiteOk);
  EXPECT_GE(in_use, 100);
  ASSERT_EQ(TfLiteTensorReallocWithAllocator(10, &tensor, &allocator), kTfLiteOk);
  TfLiteTensorDataFreeWithAllocator(&tensor, &allocator);
  EXPECT_EQ(in_use, 0);
}

}  // namespace
}  // namespace deputy::test
