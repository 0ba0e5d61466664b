#pragma once

#include <string>
#include <vector>

namespace deputy::report {

// Columns of text. Every cell is made printable, so it may come from a model.
class Table {
 public:
  // A heading that begins with '>' aligns its column to the right. If all are blank, they take no line.
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> cells);  // may be fewer than the columns

  // Without the columns that have nothing under their heading.
  std::string render(size_t indent = 2) const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;  // the headings first
};

}  // namespace deputy::report
