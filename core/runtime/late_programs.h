// Lets a node whose shapes depend on the data run on a backend that wants fixed ones, by compiling during the invoke.
#pragma once

#include <list>

#include "deputy/runtime/session.h"

namespace deputy {

class LatePrograms {
 public:
  // What the backends made of the node for one set of shapes.
  struct Variant {
    std::vector<Shape> shapes;  // of the partition's inputs, then of its outputs
    Memory scratch;
    std::optional<Program> program;  // none leaves the node to the backend that was planned
    const Backend* backend = nullptr;
    NodePlacement placement;
    int64_t runs = 0;
  };

  static bool can_use(const Backend& backend);

  // The planned backend takes dynamic shapes. Only those that were passed over for it are asked.
  LatePrograms(Session& session, Overlay& overlay, Partition partition, NodePlacement planned);

  bool has_backends() const;

  // For the shapes that the node's operands have now. Allocates nothing if they are recent.
  Variant& current();

  // After a program has failed: no shape goes to its backend again.
  void give_up_on(const Backend& backend, const Error& cause);

 private:
  bool matches(const Variant& variant) const;
  void compile(Variant& variant);
  Status compile_on(Backend& backend, Variant& variant);

  Session& session_;
  Overlay& overlay_;
  Partition partition_;
  std::vector<int32_t> operands_;
  NodePlacement planned_;
  std::vector<Backend*> backends_;  // for each of the plan's refusals; null where it stands
  std::map<const Backend*, std::string> failures_;
  std::list<Variant> variants_;  // the most recently used first
};

}  // namespace deputy
