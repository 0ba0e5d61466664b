#include "deputy/data/text_proto.h"

#include <algorithm>

#include "deputy/data/text.h"

namespace deputy::data {

Status TextProtoReader::message(std::string_view name, const ReadField& read) {
  const int start = line_;
  take(':');
  DEPUTY_REQUIRE(take('{'), "line {}: '{}' must be followed by a block in braces", start, name);
  return fields(read, start);
}

Result<std::string> TextProtoReader::value(std::string_view name) {
  const int start = line_;
  DEPUTY_REQUIRE(take(':'), "line {}: '{}' must be followed by a colon and a value", start, name);
  std::optional<std::string> quoted;
  if (take('"')) {
    quoted = dialect_ == Dialect::spec ? raw_string() : escaped_string('"');
  } else if (dialect_ == Dialect::protobuf && take('\'')) {
    quoted = escaped_string('\'');
  } else {
    const std::string_view bare = word();
    DEPUTY_REQUIRE(!bare.empty(), "line {}: '{}' has no value", start, name);
    return std::string(bare.substr(0, bare.find_last_not_of(",;") + 1));
  }
  if (!quoted) return Error("line {}: a quote is never closed", start);
  return std::move(*quoted);
}

Status TextProtoReader::set_once(std::string_view name, std::optional<std::string>& target) {
  DEPUTY_REQUIRE(!target, "line {}: '{}' is given twice", line_, name);
  target = DEPUTY_TRY(value(name));
  return {};
}

Error TextProtoReader::unknown(std::string_view name, std::string_view known) const {
  constexpr size_t kMostShown = 40;
  return Error("line {}: '{}' is not a field here; there are {}", line_, name.substr(0, kMostShown), known);
}

// Reads up to the closing brace, or without an opening one, to the end of the text.
Status TextProtoReader::fields(const ReadField& read, std::optional<int> line_of_brace) {
  while (true) {
    skip(" \t\r\n,;");
    if (rest_.empty() && line_of_brace) return Error("line {}: this block is never closed", *line_of_brace);
    if (rest_.empty() || (line_of_brace && take('}'))) return {};
    const std::string_view name = word();
    DEPUTY_REQUIRE(!name.empty(), "line {}: '{}' stands where a field's name should", line_, rest_[0]);
    DEPUTY_TRY(read(name));
  }
}

std::optional<std::string> TextProtoReader::escaped_string(char quote) {
  std::string text;
  for (size_t i = 0; i < rest_.size(); ++i) {
    if (rest_[i] == quote) {
      advance(i + 1);
      return text;
    }
    if (rest_[i] == '\\' && i + 1 < rest_.size()) ++i;
    text += rest_[i];
  }
  return std::nullopt;
}

std::optional<std::string> TextProtoReader::raw_string() {
  const size_t end = rest_.find('"');
  const std::string_view text = trim(rest_.substr(0, end));
  // If the closing quote was lost, the text runs on to the quote that opens the next field's value.
  if (end == std::string_view::npos || text.ends_with("key:") || text.ends_with("value:")) return std::nullopt;
  advance(end + 1);
  return std::string(text);
}

std::string_view TextProtoReader::word() {
  return advance(rest_.find_first_of(dialect_ == Dialect::spec ? " \t\r\n{}:\"" : " \t\r\n{}:\",;#"));
}

bool TextProtoReader::take(char character) {
  skip(" \t\r\n");
  return rest_.starts_with(character) && !advance(1).empty();
}

// Skips comments too.
void TextProtoReader::skip(std::string_view characters) {
  advance(rest_.find_first_not_of(characters));
  while (rest_.starts_with('#')) {
    advance(rest_.find_first_of("\r\n"));
    advance(rest_.find_first_not_of(characters));
  }
}

std::string_view TextProtoReader::advance(size_t size) {
  const std::string_view passed = rest_.substr(0, size);
  line_ += static_cast<int>(std::ranges::count(passed, '\n'));
  rest_.remove_prefix(passed.size());
  return passed;
}

}  // namespace deputy::data
