// The kernels' vocabulary, in OpenCL C 1.2. The build preprocesses this once for each kernel, which it names in
// kernel.h, ENTRY and PARAMETERS.
// Specialization constants stay as the names SPEC_0 and so on. The driver's compiler is given their values.

#define CONSTANT static __constant
#define STRUCT(name)        \
  typedef struct name name; \
  struct __attribute__((aligned(16))) name
#define SPEC_CONSTANT(id, name) enum { name = SPEC_##id }
#include "interface.kernel"

// Give min, max and clamp arguments of one type: Oclgrind 21.10 applies a scalar only to a vector's first lane.
#define ints(...) ((int4)(__VA_ARGS__))
#define floats(...) ((float4)(__VA_ARGS__))
#define high_word mul_hi
#define high_words mul_hi
#define IF_LESS(x, y, yes, no) select(no, yes, (x) < (y))
#define IF_EQUAL(x, y, yes, no) select(no, yes, (x) == (y))
#define ATOMIC_AND(word, bits) atomic_and(&word, bits)
#define ATOMIC_OR(word, bits) atomic_or(&word, bits)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL

// One in the low bits of each lane.
static float4 from_halves(int4 bits) {
  const ushort4 halves = convert_ushort4(bits & 0xffff);
  return vload_half4(0, (const __private half*)&halves);
}

static int4 to_halves(float4 x) {
  ushort4 halves;
  vstore_half4_rte(x, 0, (__private half*)&halves);
  return convert_int4(halves);
}

#define WORD(name, index) name[index]
#define QUAD(name, index) ((__global int4*)name)[index]

// OpenCL C has no global buffers, so each function that needs one is handed them all.
#define BUFFERS(type) type RESULT, type FIRST, type SECOND, type TABLE, type OPERAND0, type OPERAND1, type OPERAND2
#define WITH_CONTEXT BUFFERS(__global int*), __local int4 *shared_memory, \
  const Common *common, const PARAMETERS *parameters,
#define CONTEXT BUFFERS(), shared_memory, common, parameters,
#define chain (*common)
#define p (*parameters)

#include "common/all.kernel"
#include "kernel.h"

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void ENTRY(BUFFERS(__global int*), Common first,
                                                                            PARAMETERS second) {
  __local int4 shared_memory[SHARED_QUADS];
  run(BUFFERS(), shared_memory, &first, &second, get_group_id(0), get_local_id(0));
}
