// The process's own standard input, output and error.
#pragma once

#include "deputy/platform/stream.h"

namespace deputy {

inline constexpr int kStandardInput = 0;
inline constexpr int kStandardOutput = 1;
inline constexpr int kStandardError = 2;

bool is_terminal(int descriptor);

// Returns a new descriptor for standard output, and sends whatever else is printed there to standard error. The error
// is the system's reason alone.
Result<int> reserve_standard_output();

// For a process that ChildProcess::spawn() has started, directly or through a command such as ssh. Returns its stream
// to the parent, and moves that off the standard descriptors, so that nothing which a library prints or reads touches
// it. From then on the process ignores Ctrl-C, which is the parent's to handle. It exits once the parent has gone,
// even if its own threads hang.
Stream attach_to_parent();

}  // namespace deputy
