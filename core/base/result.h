// A value or the reason why there is none. Bad input earns an Error; assertions are for our own mistakes.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "deputy/base/format.h"

namespace deputy {

enum class ErrorCode {
  failed,
  unavailable,     // a device or driver is absent
  delegate,        // an explicit delegate failed, and all of them were undone
  unresolved_op,   // no backend runs some node
  cancelled,       // by Interpreter::cancel()
  data_dependent,  // a shape follows from values that exist only at run time
  required,        // a required backend did not take its nodes
};

class Error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> pattern, Args&&... args)
      : message_(format_arguments(pattern, fmt::make_format_args(args...))) {}

  ErrorCode code() const { return code_; }
  const std::string& message() const { return message_; }

  Error with_code(ErrorCode code) const {
    Error error = *this;
    error.code_ = code;
    return error;
  }

  // Adds what the caller knows: "node 12 (CONV_2D): " + message.
  Error within(std::string_view context) const { return Error("{}: {}", context, message_).with_code(code_); }

 private:
  ErrorCode code_ = ErrorCode::failed;
  std::string message_;
};

template <class T>
class Result;

// Success is `return {};`, and allocates nothing.
template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_; }
  const Error& error() const { return *error_; }
  void value() const {}

  template <class... Args>
  Result within(fmt::format_string<Args...> pattern, Args&&... args) && {
    return ok() ? Result() : error_->within(format_arguments(pattern, fmt::make_format_args(args...)));
  }

 private:
  std::optional<Error> error_;
};

using Status = Result<void>;

template <class T>
class [[nodiscard]] Result {
 public:
  template <class U = T, class = std::enable_if_t<std::is_convertible_v<U, T>>>
  Result(U&& value) : value_(std::forward<U>(value)) {}
  Result(Error error) : status_(std::move(error)) {}

  bool ok() const { return status_.ok(); }
  const Error& error() const { return status_.error(); }
  const Status& status() const { return status_; }

  // These throw std::bad_optional_access if there is no value.
  T& value() & { return value_.value(); }
  const T& value() const& { return value_.value(); }
  T value() && { return std::move(value_).value(); }
  T& operator*() { return value(); }
  const T& operator*() const { return value(); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

  template <class... Args>
  Result within(fmt::format_string<Args...> pattern, Args&&... args) && {
    if (ok()) return std::move(*this);
    return error().within(format_arguments(pattern, fmt::make_format_args(args...)));
  }

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace deputy

// The value of a Result; or, if it failed, returns its error from the enclosing function.
#define DEPUTY_TRY(...) DEPUTY_TRY_AS(DEPUTY_CONCAT(deputy_result_, __COUNTER__), __VA_ARGS__)

// Returns an Error with the given message unless the condition holds.
#define DEPUTY_REQUIRE(condition, ...)                     \
  do {                                                     \
    if (!(condition)) return ::deputy::Error(__VA_ARGS__); \
  } while (false)

#define DEPUTY_TRY_AS(result, ...)           \
  ({                                         \
    auto result = (__VA_ARGS__);             \
    if (!result.ok()) return result.error(); \
    std::move(result).value();               \
  })
#define DEPUTY_CONCAT(a, b) DEPUTY_PASTE(a, b)
#define DEPUTY_PASTE(a, b) a##b
