// What the readers and writers of this folder take and give.
#pragma once

#include "deputy/graph/array.h"

namespace deputy::data {
using namespace arrays;
}
