// The one search for the nodes at fault, which `verify`, `auto`, `conform`, `diff` and `fuzz` all use.
//
// Rounding errors grow through a graph, so a partition cannot be held to the oracle's results: a bound wide enough for
// a deep quantized one admits anything. So each node is held to the oracle, on the operands that the backend itself
// computed, and the partition is held to those node-by-node results. Where the two first part, bisection finds the few
// nodes that make the difference, and those are few enough to tell a fusion's rounding from a fault.
#pragma once

#include <optional>

#include "deputy/accuracy/bounds.h"
#include "deputy/accuracy/testbed.h"

namespace deputy::accuracy {

enum class Verdict { agree, differ, inconclusive };

std::string_view to_string(Verdict verdict);

// One run of the partition.
struct Invoke {
  Values operands;
  std::optional<Values> results;  // the backend's; all invokes have them or none has, as after a crash
  bool is_suspect = false;        // the results may be those of an earlier run
};

// One node's result, against the oracle's on the same operands.
struct Layer {
  int node = 0;
  ErrorFigures error;     // of its worst output
  double ratio = 0;       // to its bound
  bool has_bias = false;  // its errors are a good part of a step on average
};

// Whether layers that are within their bounds could still cost a result its signal: one has lost its own, as small
// floats do in 16 bits, or several have a bias. If not, it is the model that is unstable, and no backend would do
// better.
template <class Layers>
bool are_lossy(const Layers& layers) {
  return std::ranges::count(layers, true, &Layer::has_bias) > 2 ||
         std::ranges::any_of(layers, [](const Layer& layer) { return layer.error.is_garbage(); });
}

struct Culprit {
  Nodes nodes;  // several if each is right alone
  std::string message;
  Values operands;  // that show it
  bool has_crashed = false;
};

struct Report {
  std::vector<Layer> layers;  // of the nodes that the backend ran; none if its results needed no search
  std::vector<Culprit> culprits;
  std::vector<Culprit> excused;  // wrong alone, but right with the nodes that read them, as the partition has them
  std::string doubt;             // why the results may be wrong although no culprit was found
  std::string blind_spot;        // what would pass for the results, since the right ones are so near to it
  Values right;                  // all that the oracle wrote in the first invoke

  Verdict verdict() const;
};

enum class Effort {
  results,  // stops as soon as the partition's results are found right
  thorough  // also looks for faults that these results happen not to show, and blames a node that fails to run alone
};

// There is at least one invoke. Fails if the oracle does.
Result<Report> search(Testbed& testbed, const Accuracy& accuracy, const Nodes& nodes, std::span<const Invoke> invokes,
                      Effort effort);

}  // namespace deputy::accuracy
