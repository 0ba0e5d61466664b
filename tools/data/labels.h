// A file that names a classifier's classes: one a line, each perhaps after its number ("0 cat", "0: cat", "0,cat").
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deputy/base/result.h"

namespace deputy::data {

class Labels {
 public:
  static Result<Labels> load(const std::string& path);

  size_t count() const { return labels_.size(); }

  // A name for each class, empty where the file leaves one out; nothing if the file is not for that many classes.
  std::optional<std::vector<std::string>> names_for(size_t classes) const;

 private:
  struct Label {
    size_t index;
    std::string name;
  };

  bool take_numbers();

  std::vector<Label> labels_;  // by index, which is the line's unless the lines are numbered
  bool numbered_ = false;
};

}  // namespace deputy::data
