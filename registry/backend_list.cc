#include "deputy/registry/backend_list.h"

#include <cctype>
#include <cstdlib>

namespace deputy {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Result<BackendList> list() {
    BackendList choices;
    do {
      BackendChoice choice{DEPUTY_TRY(word(",:"))};
      while (take(':')) DEPUTY_TRY(option(choice));
      DEPUTY_REQUIRE(!choice.name.empty() || choice.options.empty(), "the option '{}' follows no backend",
                     choice.options[0].name);
      if (!choice.name.empty()) choices.push_back(std::move(choice));
    } while (take(','));
    return choices;
  }

 private:
  Status option(BackendChoice& choice) {
    std::string name = DEPUTY_TRY(word(",:="));
    if (!take('=')) {
      DEPUTY_REQUIRE(name.empty(),
                     "the option '{0}' of '{1}' has no value: write {0}=VALUE, or put a path or value that has a ':' "
                     "in single quotes",
                     name, choice.name);
      return {};
    }
    DEPUTY_REQUIRE(!name.empty(), "an option of '{}' has no name", choice.name);
    auto value = DEPUTY_TRY(word(",:"));
    choice.options.push_back({std::move(name), std::move(value)});
    return {};
  }

  // Up to the next unquoted stop, without its quotes and the spaces around it.
  Result<std::string> word(std::string_view stops) {
    std::string text;
    std::string spaces;
    while (!rest_.empty() && stops.find(rest_[0]) == std::string_view::npos) {
      const char c = next();
      if (std::isspace(static_cast<unsigned char>(c))) {
        if (!text.empty()) spaces += c;
        continue;
      }
      text += spaces + (c == '\'' ? DEPUTY_TRY(quoted()) : std::string(1, c));
      spaces.clear();
    }
    return text;
  }

  Result<std::string> quoted() {
    std::string text;
    while (true) {
      DEPUTY_REQUIRE(!rest_.empty(), "a quote is not closed");
      const char c = next();
      if (c == '\'' && !take('\'')) return text;
      text += c;
    }
  }

  char next() {
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  bool take(char c) { return rest_.starts_with(c) && next() == c; }

  std::string_view rest_;
};

}  // namespace

Result<BackendList> parse_backend_list(std::string_view text) {
  return Parser(text).list().within("backend list \"{}\"", text);
}

Result<BackendList> default_backend_list() {
  const char* text = std::getenv("DEPUTY_BACKENDS");
  BackendList list = DEPUTY_TRY(parse_backend_list(text != nullptr ? text : "").within("$DEPUTY_BACKENDS"));
  if (list.empty()) list.push_back({"cpu"});
  return list;
}

}  // namespace deputy
