// Variables and hash tables, which the subgraphs of one interpreter share. A resource tensor holds an index into here.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "deputy/runtime/host/budget.h"

namespace deputy {

struct Resource {
  // A variable.
  std::optional<ElementType> type;  // none until it is assigned
  Shape shape;
  Memory value;

  // A table. An int64 is kept as its eight bytes.
  ElementType key_type = ElementType::resource;
  ElementType value_type = ElementType::resource;
  std::optional<std::map<std::string, std::string, std::less<>>> entries;  // none until it is imported
};

class Resources {
 public:
  explicit Resources(Budget& budget) : budget_(budget) {}

  // The same name always gives the same handle.
  int32_t handle_for(const std::string& name);
  Result<Resource*> at(int32_t handle);

  // Forgets the contents, and keeps the handles.
  void clear();

 private:
  Budget& budget_;
  std::map<std::string, int32_t> handles_;
  std::deque<Resource> resources_;
};

}  // namespace deputy
