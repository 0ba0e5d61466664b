// Files made by FlatBuffers' own JSON parser, so that the reader is tested apart from the writer.
#pragma once

#include <string>
#include <vector>

#include "deputy/testing/support.h"

namespace deputy::test {

using File = std::vector<std::byte>;

File file_from_json(const std::string& json);

// As by a later schema, which has one more field, `later: int`, in every table.
File later_file_from_json(const std::string& json);

std::vector<std::string> all_tables();

// The parts of a model with one node and a second tensor. Each is JSON without its outer braces or brackets.
struct Parts {
  std::string tensor = "shape: [2]";
  std::string node = {};
  std::string code = "builtin_code: 19";
  std::string buffers = "{}";
  std::string more = {};  // of the model
};

File file_of(const Parts& parts);

// The model keeps its own copy of the file.
Result<std::shared_ptr<const Model>> read_copy(Bytes file);

// The names of all tables in the two unions of options.
std::vector<std::string> options_tables(const std::string& union_name);

// A table with a value other than the default in every field, as JSON and as it should be read.
std::pair<std::string, Attributes> filled_options(const std::string& table);

}  // namespace deputy::test
