// Protobuf's text format, read field by field. Test specs and TensorFlow's QuantizationInfo use it.
//
// libprotobuf would be a large dependency for these two, and would misread a spec, whose strings have no escapes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "deputy/base/result.h"

namespace deputy::data {

// Every error gives its line.
class TextProtoReader {
 public:
  enum class Dialect {
    protobuf,  // A string has single or double quotes, and a backslash in it escapes the next character.
    spec,      // A string has double quotes and no escapes, and is trimmed. A value without quotes may have commas.
  };

  // Is called with a field's name, and must go on with message() or value(), or else fail.
  using ReadField = std::function<Status(std::string_view name)>;

  TextProtoReader(std::string_view text, Dialect dialect) : rest_(text), dialect_(dialect) {}

  int line() const { return line_; }

  Status read_all(const ReadField& read) { return fields(read, std::nullopt); }

  // These read what follows a field's name: `{ ... }`, or `: VALUE`.
  Status message(std::string_view name, const ReadField& read);
  Result<std::string> value(std::string_view name);

  // Reads the value of a field that may not repeat.
  Status set_once(std::string_view name, std::optional<std::string>& target);

  // The error for a field that the caller does not know. `known` lists those that it does.
  Error unknown(std::string_view name, std::string_view known) const;

 private:
  Status fields(const ReadField& read, std::optional<int> line_of_brace);
  std::optional<std::string> escaped_string(char quote);
  std::optional<std::string> raw_string();
  std::string_view word();
  bool take(char character);
  void skip(std::string_view characters);
  std::string_view advance(size_t size);

  std::string_view rest_;
  Dialect dialect_;
  int line_ = 1;
};

}  // namespace deputy::data
