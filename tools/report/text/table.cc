#include "deputy/report/text/table.h"

#include <algorithm>

#include "deputy/data/text.h"

namespace deputy::report {
namespace {

size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });  // characters of UTF-8
}

}  // namespace

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_aligned_.push_back(heading.starts_with('>'));
    if (right_aligned_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
  cells.resize(right_aligned_.size());
  for (std::string& cell : cells) cell = data::printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::render(size_t indent) const {
  std::vector<std::string> lines(rows_.size(), std::string(indent, ' '));
  for (size_t column = 0; column < right_aligned_.size(); ++column) {
    size_t width = 0;
    for (size_t row = 1; row < rows_.size(); ++row) width = std::max(width, width_of(rows_[row][column]));
    if (width == 0) continue;
    width = std::max(width, width_of(rows_[0][column]));
    for (size_t row = 0; row < rows_.size(); ++row) {
      const std::string& cell = rows_[row][column];
      const std::string padding(width - width_of(cell), ' ');
      lines[row] += (right_aligned_[column] ? padding + cell : cell + padding) + "  ";
    }
  }
  std::string text;
  for (std::string& line : lines) {
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty() || !text.empty()) text += line + '\n';
  }
  return text;
}

}  // namespace deputy::report
