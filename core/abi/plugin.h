/* The interface between Deputy and its backends and custom operators. C99; a plugin imports no symbol from its host.
 *
 * Compatibility. Structs only grow at the end, and each begins with the size that its writer was compiled with: test
 * DEPUTY_HAS_FIELD before reading a field that a later version added. Lists of structs are lists of pointers for the
 * same reason. Rarer abilities are extensions, which either side may ignore.
 *
 * Lifetime. Whatever the host passes to a call is valid for that call only, unless its comment says otherwise.
 * Whatever a plugin hands to the host (its table, its strings) must last as long as the plugin is registered.
 *
 * Threads. Calls on one instance and its programs never overlap, but may come from different threads. Different
 * instances run concurrently.
 *
 * Failure. A call that fails reports why through its DeputyError and returns another status than DEPUTY_OK. No
 * exception may leave a call.
 */
#ifndef DEPUTY_ABI_PLUGIN_H
#define DEPUTY_ABI_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A host runs plugins of its own version and of every earlier one. */
#define DEPUTY_ABI_VERSION 1

#define DEPUTY_EXPORT __attribute__((visibility("default")))
#define DEPUTY_HAS_FIELD(pointer, type, field) \
  ((pointer)->struct_size >= offsetof(type, field) + sizeof((pointer)->field))

typedef int32_t DeputyStatus;
enum {
  DEPUTY_OK = 0,
  DEPUTY_FAILED = 1,
  DEPUTY_UNAVAILABLE = 2 /* nothing is broken, but the device or its driver is absent */
};

typedef struct DeputyError {
  void (*report)(struct DeputyError* self, const char* message);
} DeputyError;

/* ---- The graph: plain data, under the indices of the .tflite file ---- */

typedef struct DeputyShape {
  int32_t rank; /* -1 where the shape is known only at run time */
  const int32_t* dims;
} DeputyShape;

enum {
  DEPUTY_TENSOR_CONSTANT = 1,           /* stored in the file, or folded from constants; see DeputyGraph.constant */
  DEPUTY_TENSOR_VARIABLE = 2,           /* state that a run updates in place; the host puts it back if the run fails */
  DEPUTY_TENSOR_CUSTOM_QUANTIZATION = 4 /* the file overrides its scales with details that only their vendor knows */
};

typedef struct DeputyTensor {
  size_t struct_size;
  const char* name;
  int32_t type; /* as numbered in .tflite files: 0 float32, 1 float16, 2 int32, 3 uint8, 9 int8, ... */
  uint32_t flags;
  DeputyShape shape;
  /* real = scale * (stored - zero point). No scale, one, or one for each index along `quantized_axis`. */
  size_t scale_count;
  const float* scales;
  const int32_t* zero_points;
  int32_t quantized_axis;
  /* In place of those, tensors of scales and zero points (or -1) with one element for each block of values. They are
   * inputs of every partition that this tensor is an input of. Without axes, blocks run along the last one. */
  int32_t block_scales;
  int32_t block_zero_points;
  int32_t block_size;
  size_t block_axis_count;
  const int32_t* block_axes;
  int32_t producer; /* the node that writes it, or -1. Leads from a folded constant to its compact form. */
  /* Lets programs share what they make of a constant. It is the same in every plan, signature and interpreter of one
   * loaded model, and names no other value while a program that was compiled with it exists. Null if the value may
   * differ between plans. It points to nothing that a plugin can read. */
  const void* identity;
} DeputyTensor;

enum {
  DEPUTY_ATTRIBUTE_INT = 0, /* integers, booleans and enumerations, as numbered in .tflite files */
  DEPUTY_ATTRIBUTE_FLOAT = 1,
  DEPUTY_ATTRIBUTE_STRING = 2,
  DEPUTY_ATTRIBUTE_INTS = 3,
  DEPUTY_ATTRIBUTE_FLOATS = 4
};

typedef struct DeputyAttribute {
  size_t struct_size;
  const char* name; /* the field's name in the .tflite schema, such as "stride_w" */
  int32_t kind;
  size_t count;       /* elements or characters; 1 for INT and FLOAT */
  const void* values; /* int64_t, float or char */
} DeputyAttribute;

typedef struct DeputyNode {
  size_t struct_size;
  const char* op; /* "CONV_2D", or a custom operator's name */
  int32_t code;   /* the builtin operator's number; 32 for a custom one */
  int32_t version;
  size_t input_count;
  const int32_t* inputs; /* tensors; -1 is an absent optional input */
  size_t output_count;
  const int32_t* outputs;
  size_t intermediate_count;
  const int32_t* intermediates;
  const char* attribute_table; /* "Conv2DOptions"; empty if the node has none */
  size_t attribute_count;
  const DeputyAttribute* const* attributes; /* every scalar field of that table, and the lists that are present */
  size_t custom_options_size;
  const void* custom_options;
} DeputyNode;

typedef struct DeputyGraph {
  size_t struct_size;
  int32_t index; /* of this subgraph in the model */
  size_t tensor_count;
  const DeputyTensor* const* tensors;
  size_t node_count;
  const DeputyNode* const* nodes; /* all of the file's nodes, folded ones too; then any that were inlined */
  size_t input_count;
  const int32_t* inputs;
  size_t output_count;
  const int32_t* outputs;
  /* A constant's dense value, evaluated on first use and aligned for its type. Valid until this call returns, or
   * until release_constant. Null, with the cause reported, if it cannot be evaluated. */
  const void* (*constant)(const struct DeputyGraph* self, int32_t tensor, DeputyError* error);
  /* Another subgraph as the file has it, such as the body of a reduction: its constants cannot be read. Null if there
   * is none with that index. */
  const struct DeputyGraph* (*subgraph)(const struct DeputyGraph* self, int32_t index);
} DeputyGraph;

/* ---- Claiming ---- */

/* Nodes that run as one step, and the tensors that cross their boundary, sorted and unique. */
typedef struct DeputyPartition {
  size_t struct_size;
  size_t node_count;
  const int32_t* nodes; /* in an order in which they can run */
  size_t input_count;
  const int32_t* inputs; /* constants included */
  size_t output_count;
  const int32_t* outputs; /* read elsewhere, or outputs of the graph: each must be written on every run */
} DeputyPartition;

enum {
  DEPUTY_GROUP_DEFAULT = 0, /* nodes share a partition only if they have the same group, 0 or above */
  DEPUTY_GROUP_ALONE = -1   /* the node is a partition of its own */
};

/* One round of claims. A candidate that is not accepted is declined. */
typedef struct DeputyClaim {
  size_t struct_size;
  const DeputyGraph* graph;
  size_t candidate_count;
  const int32_t* candidates; /* nodes that are neither folded nor taken by an earlier backend */
  void (*accept)(struct DeputyClaim* self, int32_t node, int32_t group);
  void (*decline)(struct DeputyClaim* self, int32_t node, const char* reason); /* the last answer counts */
  /* The partitions that the answers so far would give. Valid until the next preview or the end of the claim. */
  size_t (*preview)(struct DeputyClaim* self, const DeputyPartition* const** partitions);
  /* The same, and makes them final: later answers do not change them, and later previews leave them out. */
  size_t (*commit)(struct DeputyClaim* self, const DeputyPartition* const** partitions);
} DeputyClaim;

/* ---- Compiling and running ---- */

/* Says that an output may have the very buffer of an input, which has the same size. The host decides before each run,
 * and the program compares the two addresses. If they differ, it writes the whole output, as always. If they are the
 * same, it overwrites only what changes, and announces each range through DeputyRun.will_overwrite. */
typedef struct DeputyInPlace {
  size_t struct_size;
  int32_t input;
  int32_t output;
  /* The most that one run overwrites. Both are 0 if the output has the input's bytes, as a reshape's does. */
  size_t range_count;
  size_t byte_count;
} DeputyInPlace;

typedef struct DeputyCompile {
  size_t struct_size;
  const DeputyGraph* graph;
  const DeputyPartition* partition;
  /* Says that the program has its own copy of a constant and will not look for it among the buffers of a run, so
   * that the host can give its memory back. */
  void (*release_constant)(struct DeputyCompile* self, int32_t tensor);
  size_t scratch_size; /* out: bytes that each run needs and no run keeps */
  /* May be null. An output can be offered once. If several offers name one input, then the host takes either one that
   * overwrites it, or any that do not. */
  void (*offer_in_place)(struct DeputyCompile* self, const DeputyInPlace* offer);
} DeputyCompile;

/* Other kinds than the host's reach only a backend that names them in DEPUTY_EXTENSION_MEMORY. Vendors' own kinds are
 * 1000 and above. */
enum { DEPUTY_MEMORY_HOST = 0, DEPUTY_MEMORY_VULKAN_BUFFER = 1, DEPUTY_MEMORY_OPENCL_BUFFER = 2 };

/* Scratch memory and every buffer but a constant's are aligned to this, and this many bytes after their end may be
 * read, though never written. */
#define DEPUTY_BUFFER_ALIGNMENT 64

typedef struct DeputyBuffer {
  size_t struct_size;
  int32_t memory;
  DeputyShape shape;
  size_t size;
  void* data; /* may differ from run to run. On a device: the handle of a buffer, such as a VkBuffer */
  /* On a device: not 0, and the same only for the same buffer. A handle can come back for another once one is freed. */
  uint64_t identity;
} DeputyBuffer;

typedef struct DeputyRun {
  size_t struct_size;
  const DeputyBuffer* const* buffers; /* by tensor index; those of the partition's boundary are valid */
  void* scratch;
  /* Gives a buffer to an output that has none: one whose rank is still -1, or one of strings. `size` is in bytes. */
  DeputyStatus (*resize_output)(struct DeputyRun* self, int32_t tensor, DeputyShape shape, size_t size,
                                DeputyError* error);
  /* Non-zero once the application has cancelled the invoke. A long run should then fail at once. */
  int32_t (*is_cancelled)(const struct DeputyRun* self);
  /* Call it, from the thread of the run, before overwriting a range of an output that has an input's buffer. The host
   * saves those bytes, and puts them back if the run fails. It is there whenever offer_in_place was. */
  DeputyStatus (*will_overwrite)(struct DeputyRun* self, int32_t output, size_t offset, size_t size,
                                 DeputyError* error);
  /* May be null. Tells the application, as an event, of a failure from which the run has recovered by itself. */
  void (*notify)(struct DeputyRun* self, const char* message);
} DeputyRun;

/* ---- Options and devices ---- */

enum {
  DEPUTY_OPTION_BOOL = 0,
  DEPUTY_OPTION_INT = 1,
  DEPUTY_OPTION_FLOAT = 2,
  DEPUTY_OPTION_STRING = 3,
  DEPUTY_OPTION_HANDLE = 4 /* an application's pointer, such as a VkDevice; null by default */
};

typedef struct DeputyOption {
  size_t struct_size;
  const char* name;
  int32_t type;
  const char* default_value; /* as a user would write it */
  const char* help;
  const char* choices; /* for a string: the allowed values with '|' between them, or null for any */
} DeputyOption;

typedef struct DeputyOptionValue {
  size_t struct_size;
  const char* name;
  const char* text; /* the value as written, whatever its type */
  int64_t integer;  /* BOOL and INT */
  double real;
  void* handle;
} DeputyOptionValue;

enum { DEPUTY_CONFIG_NO_MEMORY_REUSE = 1 }; /* a debugging aid: give every tensor memory of its own */

typedef struct DeputyConfig {
  size_t struct_size;
  int32_t threads; /* at least 1 */
  uint32_t flags;
  size_t option_count;
  const DeputyOptionValue* const* options; /* the declared options in their order, checked; then any undeclared */
  /* May be null. The host's table of the named extension, or null. It lasts as long as the instance. */
  const void* (*extension)(const struct DeputyConfig* self, const char* name);
} DeputyConfig;

typedef struct DeputyDeviceList {
  size_t struct_size;
  void (*add)(struct DeputyDeviceList* self, const char* name);
} DeputyDeviceList;

/* ---- Backends ---- */

enum {
  /* Also offer nodes whose shapes are known only at run time. Each is a partition of its own. Before a run the host
   * checks the node and sizes the outputs that it can; the backend sizes the others with resize_output. */
  DEPUTY_BACKEND_DYNAMIC_SHAPES = 1,
  DEPUTY_BACKEND_ANY_OPTIONS = 2, /* pass undeclared options through as text */
  /* Compiling a node costs about as much as running it. So a node whose shapes are known only at run time may be
   * offered alone during an invoke, with the shapes that it has then. */
  DEPUTY_BACKEND_QUICK_COMPILE = 4,
  /* Keep no plan for an earlier shape: a subgraph's programs are released before it is planned anew. */
  DEPUTY_BACKEND_ONE_PLAN = 8,
  /* The library, its instances and its programs work in a forked child, and leave the parent alone. Otherwise a child
   * calls none that it has inherited, not even to release them. */
  DEPUTY_BACKEND_FORK_SAFE = 16,
  /* It takes graphs in which composites are inlined, which they are only if every backend does. The nodes and tensors
   * of their subgraphs then come after the file's own, so a node may run before one with a lower index. Before that,
   * it is asked which composites it wants whole, in a claim of their own. An input of a subgraph may also be a
   * constant, where its caller passes one. */
  DEPUTY_BACKEND_INLINED_COMPOSITES = 32
};

typedef struct DeputyBackend {
  size_t struct_size;
  uint32_t abi_version; /* DEPUTY_ABI_VERSION. These first two fields stay in place in every version. */
  uint32_t flags;
  const char* name;
  const char* version;
  const char* description;
  size_t option_count;
  const DeputyOption* const* options;
  void* user_data;

  /* Optional. Lists the devices, or says with DEPUTY_UNAVAILABLE what is missing. */
  DeputyStatus (*devices)(void* user_data, DeputyDeviceList* list, DeputyError* error);
  /* Makes an instance, which serves one interpreter. */
  DeputyStatus (*create)(void* user_data, const DeputyConfig* config, void** instance, DeputyError* error);
  /* Answers for the candidates. Their operands have been validated. Called again whenever the plan is made anew. */
  DeputyStatus (*claim)(void* instance, DeputyClaim* claim, DeputyError* error);
  /* Makes a program for one partition. On failure its nodes go to the next backend. */
  DeputyStatus (*compile)(void* instance, DeputyCompile* compile, void** program, DeputyError* error);
  /* Writes the outputs, and changes no input but a variable or one that it updates in place. Should not allocate while
   * shapes are static. On failure the partition goes to the next backend. */
  DeputyStatus (*run)(void* program, DeputyRun* run, DeputyError* error);
  /* Every program is released before its instance is destroyed. */
  void (*release)(void* program);
  void (*destroy)(void* instance);
  /* Optional. The table of the named extension, or null. */
  const void* (*extension)(void* user_data, const char* name);
} DeputyBackend;

/* The one symbol that a plugin exports. */
#define DEPUTY_PLUGIN_ENTRY "deputy_plugin_backend"
DEPUTY_EXPORT const DeputyBackend* deputy_plugin_backend(void);

/* ---- Extension: time inside a partition ---- */

#define DEPUTY_EXTENSION_TIMING "deputy.timing"

typedef struct DeputyTimings {
  size_t struct_size;
  /* One kernel ran for `nodes`. Times are nanoseconds since run_timed was entered. */
  void (*record)(struct DeputyTimings* self, const char* kernel, const int32_t* nodes, size_t node_count, int64_t begin,
                 int64_t end);
} DeputyTimings;

typedef struct DeputyTimingExtension {
  size_t struct_size;
  DeputyStatus (*run_timed)(void* program, DeputyRun* run, DeputyTimings* timings, DeputyError* error);
} DeputyTimingExtension;

/* ---- Extension: an application's buffers on the device ---- */

#define DEPUTY_EXTENSION_MEMORY "deputy.memory"

/* An input or output that the application has bound to a buffer of this kind comes to the backend's runs as that
 * buffer, which has room for `size` rounded up to a multiple of 4. The host copies only if another backend needs the
 * tensor. */
typedef struct DeputyMemoryExtension {
  size_t struct_size;
  int32_t memory;
  DeputyStatus (*read)(void* instance, const DeputyBuffer* from, void* to, DeputyError* error);
  DeputyStatus (*write)(void* instance, const DeputyBuffer* to, const void* from, DeputyError* error);
} DeputyMemoryExtension;

/* ---- Custom operators and registerers ---- */

typedef struct DeputyInference {
  size_t struct_size;
  const DeputyGraph* graph;
  int32_t node; /* all of its inputs have shapes */
  void (*set_output_shape)(struct DeputyInference* self, size_t output, DeputyShape shape);
} DeputyInference;

enum {
  /* It only stands in for a kernel, and its `run` fails. Delegates are offered its nodes first, and so are backends if
   * the host does not know the operator. */
  DEPUTY_OPERATOR_PLACEHOLDER = 1
};

/* A user's own kernel. It comes before every backend, and its nodes are never folded. */
typedef struct DeputyOperator {
  size_t struct_size;
  uint32_t abi_version;
  const char* name; /* a custom operator's name, or a builtin's such as "ADD" */
  int32_t min_version;
  int32_t max_version;
  void* user_data;
  /* Optional. Checks a node and gives its outputs' shapes. An output left without one is sized during the run. */
  DeputyStatus (*infer)(void* user_data, DeputyInference* inference, DeputyError* error);
  /* As for a backend, with one node in the partition. */
  DeputyStatus (*compile)(void* user_data, DeputyCompile* compile, void** program, DeputyError* error);
  DeputyStatus (*run)(void* program, DeputyRun* run, DeputyError* error);
  void (*release)(void* program);
  uint32_t flags;
} DeputyOperator;

/* A later registration replaces an earlier one of the same name. The host reports a table that it refuses. */
typedef struct DeputyRegistry {
  size_t struct_size;
  DeputyStatus (*add_backend)(struct DeputyRegistry* self, const DeputyBackend* backend);
  DeputyStatus (*add_operator)(struct DeputyRegistry* self, const DeputyOperator* op);
  /* Null if the host lacks it. deputy_resolver.h has one, for TFLite's kernels. */
  const void* (*extension)(struct DeputyRegistry* self, const char* name);
} DeputyRegistry;

typedef void (*DeputyRegisterer)(DeputyRegistry* registry);

#ifdef __cplusplus
}
#endif

#endif /* DEPUTY_ABI_PLUGIN_H */
