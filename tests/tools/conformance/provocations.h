// For each fault that needs size, depth or an unusual use: how to bring it out without any of Deputy's checks.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace deputy::test {

// Uses the backend in the way that provokes the fault, or else in a smaller or plainer one. Returns the harm done: the
// distance() from the reference's results, or the number of things leaked.
using Trial = std::function<double(const std::string& backend, bool provoke)>;

struct Provocation {
  const char* fault;
  Trial trial;
  const char* cases;  // a filter for a few cases of `conform` that catch it
};

std::vector<Provocation> provocations();  // in the plugin's order

}  // namespace deputy::test
