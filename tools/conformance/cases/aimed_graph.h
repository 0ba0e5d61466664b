// Random graphs of chosen operators and types, for a backend that takes few.
#pragma once

#include <map>
#include <set>
#include <string>

#include "deputy/cases/cases.h"

namespace deputy::cases {

// For each name of types, such as "int8", the names of some operators, such as "CONV_2D".
using Aim = std::map<std::string, std::set<std::string>>;

Aim widest_aim();  // all that aimed_graph() can make

// A valid graph of up to `most_nodes` nodes, with one of the aim's types and only their operators. The aim is a part of
// the widest, and has an operator for each of its types.
//
// Most graphs have the plain forms that even a narrow backend takes, so that it gets them whole. They have residual
// connections if the aim has ADD, SUB or MUL, and one in five has a large image or many channels.
Sample aimed_graph(uint64_t seed, int most_nodes, const Aim& aim);

}  // namespace deputy::cases
