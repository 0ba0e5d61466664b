// Another runtime's C functions, found at run time.
#pragma once

#include <memory>
#include <string>

#include "deputy/base/result.h"
#include "deputy/platform/shared_library.h"

namespace deputy::drivers {

class Library {
 public:
  // `path` is relative to the working folder.
  static Result<Library> open(const std::string& path, const SharedLibrary::Options& options = {});

  template <class Function>
  Function* find(const char* name) {
    return reinterpret_cast<Function*>(address_of(name));
  }

  // Fails if any find() did. `api` says what the library was taken for.
  Status check_complete(std::string_view api) const;

 private:
  Library(std::string path, SharedLibrary library) : path_(std::move(path)), library_(library) {}

  void* address_of(const char* name);

  std::string path_;
  SharedLibrary library_;
  std::string missing_;  // the first symbol that was not found
};

// An object of such a library, with the function that deletes it.
template <class T>
using Owned = std::shared_ptr<T>;

template <class T, class Delete>
Owned<T> own(T* object, Delete release) {
  return object ? Owned<T>(object, release) : nullptr;
}

}  // namespace deputy::drivers
