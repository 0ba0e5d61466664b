// What most files of a library include, as far as its place in the layering lets it. Parsing these takes longer than
// the rest of most files, so sanitized builds and clang-tidy do it once for each library.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#if __has_include("deputy/graph/graph.h")
#include "deputy/graph/graph.h"
#endif
#if __has_include("deputy/ops/definition.h")
#include "deputy/ops/definition.h"
#endif
#if __has_include("deputy/sdk/sequence.h")
#include "deputy/sdk/sequence.h"
#endif
#if __has_include("deputy/runtime/interpreter.h")
#include "deputy/runtime/interpreter.h"
#endif
#if __has_include("deputy/testing/support.h")
#include <random>

#include "deputy/testing/support.h"
#endif
