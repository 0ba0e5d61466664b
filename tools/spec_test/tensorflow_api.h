// What the driver uses of TensorFlow's C API, declared here so that building needs no TensorFlow.
#pragma once

#include <array>
#include <cstdint>

#include "deputy/drivers/library.h"

namespace deputy::drivers::tf {

struct Graph;
struct ImportOptions;
struct Operation;
struct Session;
struct SessionOptions;
struct Status;
struct Tensor;

struct Buffer {
  const void* data;
  size_t length;
  void (*deallocator)(void*, size_t);
};

// TF_Output: one of an operation's results.
struct Endpoint {
  Operation* operation;
  int index;
};

// TF_TString, the element of a tensor of strings.
struct String {
  std::array<size_t, 3> words;
};

struct Api {
  Library library;

#define DEPUTY_IMPORT(name, ...) std::add_pointer_t<__VA_ARGS__> name = library.find<__VA_ARGS__>("TF_" #name)
  DEPUTY_IMPORT(NewStatus, Status*());
  DEPUTY_IMPORT(DeleteStatus, void(Status*));
  DEPUTY_IMPORT(GetCode, int(const Status*));
  DEPUTY_IMPORT(Message, const char*(const Status*));
  DEPUTY_IMPORT(NewBuffer, Buffer*());
  DEPUTY_IMPORT(DeleteBuffer, void(Buffer*));

  DEPUTY_IMPORT(NewGraph, Graph*());
  DEPUTY_IMPORT(DeleteGraph, void(Graph*));
  DEPUTY_IMPORT(NewImportGraphDefOptions, ImportOptions*());
  DEPUTY_IMPORT(DeleteImportGraphDefOptions, void(ImportOptions*));
  DEPUTY_IMPORT(GraphImportGraphDef, void(Graph*, const Buffer*, const ImportOptions*, Status*));
  DEPUTY_IMPORT(GraphNextOperation, Operation*(Graph*, size_t* position));
  DEPUTY_IMPORT(GraphOperationByName, Operation*(Graph*, const char*));
  DEPUTY_IMPORT(GraphGetTensorNumDims, int(Graph*, Endpoint, Status*));
  DEPUTY_IMPORT(GraphGetTensorShape, void(Graph*, Endpoint, int64_t* dims, int rank, Status*));
  DEPUTY_IMPORT(OperationName, const char*(Operation*));
  DEPUTY_IMPORT(OperationOpType, const char*(Operation*));
  DEPUTY_IMPORT(OperationNumOutputs, int(Operation*));
  DEPUTY_IMPORT(OperationOutputType, int(Endpoint));

  DEPUTY_IMPORT(NewSessionOptions, SessionOptions*());
  DEPUTY_IMPORT(DeleteSessionOptions, void(SessionOptions*));
  DEPUTY_IMPORT(SetConfig, void(SessionOptions*, const void* config, size_t size, Status*));
  DEPUTY_IMPORT(NewSession, Session*(Graph*, const SessionOptions*, Status*));
  DEPUTY_IMPORT(LoadSessionFromSavedModel,
                Session*(const SessionOptions*, const Buffer* run_options, const char* folder, const char* const* tags,
                         int tag_count, Graph*, Buffer* meta_graph, Status*));
  DEPUTY_IMPORT(DeleteSession, void(Session*, Status*));
  DEPUTY_IMPORT(SessionRun, void(Session*, const Buffer* run_options, const Endpoint* inputs, Tensor* const* values,
                                 int input_count, const Endpoint* outputs, Tensor** results, int output_count,
                                 const Operation* const* targets, int target_count, Buffer* metadata, Status*));

  DEPUTY_IMPORT(AllocateTensor, Tensor*(int type, const int64_t* dims, int rank, size_t size));
  DEPUTY_IMPORT(DeleteTensor, void(Tensor*));
  DEPUTY_IMPORT(NumDims, int(const Tensor*));
  DEPUTY_IMPORT(Dim, int64_t(const Tensor*, int axis));
  DEPUTY_IMPORT(TensorByteSize, size_t(const Tensor*));
  DEPUTY_IMPORT(TensorData, void*(const Tensor*));
  DEPUTY_IMPORT(StringInit, void(String*));
  DEPUTY_IMPORT(StringCopy, void(String*, const char*, size_t));
  DEPUTY_IMPORT(StringDealloc, void(String*));
  DEPUTY_IMPORT(StringGetDataPointer, const char*(const String*));
  DEPUTY_IMPORT(StringGetSize, size_t(const String*));
#undef DEPUTY_IMPORT
};

}  // namespace deputy::drivers::tf
