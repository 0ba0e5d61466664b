// The graphs that backends are tried on. They are generated, and the same on every machine.
#pragma once

#include <functional>
#include <memory>

#include "deputy/data/array.h"
#include "deputy/graph/graph.h"

namespace deputy::cases {

// A model that the reference backend runs, and the inputs for invokes of one interpreter, in their order. Inputs whose
// shapes differ from the last ones are a resize.
struct Sample {
  std::shared_ptr<const Model> model;
  std::vector<std::vector<data::Array>> invokes;
};

enum class Life {
  once,       // one interpreter makes all the invokes
  threads,    // several do so at the same time, each with several threads
  cycles,     // many do so one after another, and the process must not grow
  steady,     // one repeats them hundreds of times, and the process must not grow
  rebind,     // the application binds other buffers from invoke to invoke
  shared,     // it binds one buffer as the first input and the first output
  cancel,     // it cancels every second invoke
  neighbour,  // it keeps another model alive, with other weights
};

struct Case {
  std::string subject;  // an operator such as "CONV_2D", or "pattern/pad_conv", or "life/resize"
  std::string types;    // such as "float32", "int8" or "int16x8"
  std::string variant;  // such as "stride/3"
  std::function<Sample()> make;
  Life life = Life::once;

  // Users keep these in files, so a name always means the same sample.
  std::string name() const { return subject + "/" + types + "/" + variant; }
};

std::vector<Case> all_cases();  // makes no sample

// A valid graph of up to `most_nodes` nodes.
Sample random_graph(uint64_t seed, int most_nodes);

}  // namespace deputy::cases
