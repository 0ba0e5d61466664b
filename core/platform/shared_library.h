// Shared libraries and their symbols.
#pragma once

#include <string>

#include "deputy/base/result.h"

namespace deputy {

// A loaded library. It is never unloaded, since a driver's threads may outlive any owner.
class SharedLibrary {
 public:
  struct Options {
    bool is_global = false;            // libraries that are loaded later can import its symbols
    bool is_lazy = false;              // a function that it imports need not exist until it is called
    bool prefers_own_symbols = false;  // to those of the same name that the program exports
  };

  // A name without a slash is looked for in the system's folders, and not in the working one. The error is the
  // system's message alone.
  static Result<SharedLibrary> open(const std::string& file, const Options& options);

  // Null if the library does not export it. T is the type of a function or of a variable.
  template <class T = void>
  T* find(const char* name) const {
    return reinterpret_cast<T*>(address_of(name));
  }

  const void* identity() const { return handle_; }  // the same each time that one library is opened

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* address_of(const char* name) const;

  void* handle_;
};

// Searches the program and every loaded library, global or not. Returns null if none exports it.
void* find_loaded_symbol(const std::string& name);

// The path of the program or library that holds this address. Empty if that is unknown.
std::string binary_containing(const void* address);

// The canonical path of the program, or of the shared library into which Deputy was linked. Empty if that is unknown.
std::string own_binary();

// If Deputy is in a library that was loaded privately, lets libraries that are loaded later import its symbols.
void make_own_symbols_global();

}  // namespace deputy
