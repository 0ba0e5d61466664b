// Declares options in the form that all commands share.
#pragma once

#include <CLI/CLI.hpp>
#include <climits>
#include <string>

#include "deputy/base/format.h"

namespace deputy::cli {

// In place of CLI::Range, whose message and help spell out the type's limits.
inline CLI::Validator at_least(int least) {
  const auto check = [least](const std::string& text) {
    int value = 0;
    const bool valid = CLI::detail::lexical_cast(text, value) && value >= least;
    return valid ? std::string() : format("'{}' is not a whole number from {} to {}", text, least, INT_MAX);
  };
  return {check, ""};
}

// An unset variable in a script must not pass for an option that was left out.
inline CLI::Validator not_empty() {
  return {[](const std::string& text) { return std::string(text.empty() ? "the value is empty" : ""); }, ""};
}

// The options under one heading of a command's help.
class OptionGroup {
 public:
  explicit OptionGroup(CLI::App& app, const char* heading = "Options") : app_(app), heading_(heading) {}

  template <class T>
  CLI::Option* add(const char* name, const char* value_name, T& value, const std::string& help) const {
    // An option that repeats takes one word each time, so that the model may follow it.
    CLI::Option* option = app_.add_option(name, value, help)->option_text(value_name)->allow_extra_args(false);
    return option->check(not_empty())->group(heading_);
  }

  CLI::Option* flag(const char* name, bool& value, const char* help) const {
    return app_.add_flag(name, value, help)->group(heading_);
  }

 private:
  CLI::App& app_;
  const char* heading_;
};

}  // namespace deputy::cli
