// The check that a listed backend gets with no option given: a fast backend screens its results, the oracle is asked
// only on suspicion, and the verdict is remembered.
#pragma once

#include "deputy/accuracy/verifier.h"

namespace deputy::accuracy {

struct DefaultCheck {
  std::shared_ptr<const Model> model;
  MakeInstance make_instance;  // of the backend that is checked
  MakeInstance make_fast;
  Accuracy accuracy;

  // All that a verdict depends on besides the model: the plugin, its options and its drivers. If it gives no text, the
  // verdict lasts only as long as the interpreter. It may be slow, and is called at most once.
  std::function<std::string()> identify;
  std::string cache = "auto";  // as for DiskCache
};

std::shared_ptr<Verifier> make_default_verifier(DefaultCheck check);

}  // namespace deputy::accuracy
