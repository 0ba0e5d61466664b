// The operators that the runtime runs itself, because they reach beyond their node: control flow and resources.
#pragma once

#include <memory>

#include "deputy/runtime/overlay.h"

namespace deputy {

class Session;

class Intrinsic {
 public:
  struct Site {
    Session& session;
    Overlay& overlay;
    const Node& node;
  };

  explicit Intrinsic(const Site& site) : session_(site.session), overlay_(site.overlay), node_(site.node) {}
  virtual ~Intrinsic() = default;

  // Checks what needs no shapes.
  virtual Status check() = 0;
  // Gives shapes to the outputs that it can, once the inputs have theirs. The others get theirs from run().
  virtual Status infer() { return {}; }
  virtual Status run() = 0;

 protected:
  const Tensor& input(int index) const { return overlay_.tensor(node_.inputs[index]); }
  const Tensor& output(int index = 0) const { return overlay_.tensor(node_.outputs[index]); }
  Bytes bytes_of(int index) const { return overlay_.bytes(node_.inputs[index]); }

  Session& session_;
  Overlay& overlay_;
  const Node& node_;
};

using MadeIntrinsic = Result<std::unique_ptr<Intrinsic>>;

// Each gives null for a node that is not of its kind.
MadeIntrinsic make_control_flow(const Intrinsic::Site& site);
MadeIntrinsic make_resource_operator(const Intrinsic::Site& site);

}  // namespace deputy
