// The kernels' vocabulary, in GLSL. The build compiles this once for each kernel, which it names in
// kernel.h and PARAMETERS. Each SPEC_CONSTANT is one of Vulkan's specialization constants.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require

#define static
#define CONSTANT const
#define STRUCT(name) struct name
#define SPEC_CONSTANT(id, name) layout(constant_id = id) const int name = 4
#include "interface.kernel"

#define int4 ivec4
#define float4 vec4
#define ints ivec4
#define floats vec4
#define as_int int
#define as_uint uint
#define as_uint4 uvec4
#define as_float4 intBitsToFloat
#define convert_int4 ivec4
#define convert_float4 vec4
#define fabs abs
#define rint roundEven
#define rsqrt inversesqrt
#define IF_LESS(x, y, yes, no) mix(no, yes, lessThan(x, y))
#define IF_EQUAL(x, y, yes, no) mix(no, yes, equal(x, y))
#define ATOMIC_AND atomicAnd
#define ATOMIC_OR atomicOr
#define BARRIER barrier()
#define UNROLL [[unroll]]

ivec4 as_int4(vec4 x) { return floatBitsToInt(x); }
ivec4 as_int4(uvec4 x) { return ivec4(x); }

uint high_word(uint x, uint y) {
  uint high, low;
  umulExtended(x, y, high, low);
  return high;
}

ivec4 high_words(ivec4 x, ivec4 y) {
  ivec4 high, low;
  imulExtended(x, y, high, low);
  return high;
}

// One in the low bits of each lane.
vec4 from_halves(ivec4 bits) {
  const ivec2 pairs = (bits.xz & 0xffff) | bits.yw << 16;
  return vec4(unpackHalf2x16(uint(pairs.x)), unpackHalf2x16(uint(pairs.y)));
}

ivec4 to_halves(vec4 x) { return ivec2(packHalf2x16(x.xy), packHalf2x16(x.zw)).xxyy >> ivec4(0, 16, 0, 16); }

// Each buffer can be seen as words and as quads. A kernel never uses both views for one address that it writes.
#define BUFFER(index, access, name)                                                                  \
  layout(std430, binding = index) access buffer name##_as_words { int name##_words[]; };             \
  layout(std430, binding = index) access buffer name##_as_quads { ivec4 name##_quads[]; }
#define WORD(name, index) name##_words[index]
#define QUAD(name, index) name##_quads[index]

BUFFER(0, , RESULT);
BUFFER(1, readonly, FIRST);
BUFFER(2, readonly, SECOND);
BUFFER(3, readonly, TABLE);
BUFFER(4, readonly, OPERAND0);
BUFFER(5, readonly, OPERAND1);
BUFFER(6, readonly, OPERAND2);
layout(std140, binding = 7) uniform Arguments {
  Common chain;
  PARAMETERS p;
};
shared ivec4 shared_memory[SHARED_QUADS];

// All of those are global, so functions need not pass them on.
#define WITH_CONTEXT
#define CONTEXT

#include "common/all.kernel"
#include "kernel.h"

layout(local_size_x_id = 100) in;

// A dimension may have as few as 65535 groups, so they come in rows, of which the last may be too long.
void main() {
  const int group = int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x);
  if (group < chain.groups) run(group, int(gl_LocalInvocationID.x));
}
