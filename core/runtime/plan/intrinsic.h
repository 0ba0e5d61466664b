// The operators that the runtime runs itself, because they reach beyond their node: control flow and resources.
#pragma once

#include <memory>

#include "deputy/runtime/host/overlay.h"
#include "deputy/runtime/plan/step.h"

namespace deputy {

class Constants;
class Inference;
class Session;
class Storage;

class Intrinsic {
 public:
  struct Site {
    Session& session;
    Overlay& overlay;
    Constants& constants;
    const Inference& inference;
    const Node& node;
  };

  explicit Intrinsic(const Site& site)
      : session_(site.session), overlay_(site.overlay), inference_(site.inference), node_(site.node) {}
  virtual ~Intrinsic() = default;

  // Checks what needs no shapes.
  virtual Status check() = 0;
  // Gives shapes to the outputs that it can, once the inputs have theirs. The others get theirs from run().
  virtual Status infer() { return {}; }
  // Adds to its step what a program would tell by compiling, and how it touches variables.
  virtual void describe(Step&) const {}
  // Once its tensors have memory, does ahead of time what the first run would have to allocate for.
  virtual Status warm_up(Storage&) { return {}; }
  virtual Status run(Storage& storage) = 0;

  // The handle that it always gives, if it makes one.
  virtual std::optional<int32_t> fixed_handle() const { return std::nullopt; }

 protected:
  const Tensor& input(int index) const { return overlay_.tensor(node_.inputs[index]); }
  const Tensor& output(int index = 0) const { return overlay_.tensor(node_.outputs[index]); }
  Bytes bytes_of(int index) const { return overlay_.bytes(node_.inputs[index]); }

  Session& session_;
  Overlay& overlay_;
  const Inference& inference_;
  const Node& node_;
};

using MadeIntrinsic = Result<std::unique_ptr<Intrinsic>>;

// Each gives null for a node that is not of its kind. They are defined in execute/.
MadeIntrinsic make_control_flow(const Intrinsic::Site& site);
MadeIntrinsic make_resource_operator(const Intrinsic::Site& site);

}  // namespace deputy
