#include "deputy/drivers/library.h"

#include <dlfcn.h>

namespace deputy::drivers {

Result<Library> Library::open(const std::string& path, int flags) {
  // Without a slash, dlopen() would search the system's folders and not the working one.
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | flags);
  DEPUTY_REQUIRE(handle, "cannot load {}", dlerror());
  return Library(path, handle);
}

Status Library::check_complete(std::string_view api) const {
  DEPUTY_REQUIRE(missing_.empty(), "{} does not have {}: {} is missing", path_, api, missing_);
  return {};
}

void* Library::address_of(const char* name) {
  void* address = dlsym(handle_, name);
  if (!address && missing_.empty()) missing_ = name;
  return address;
}

}  // namespace deputy::drivers
