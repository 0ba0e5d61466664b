#include "deputy/drivers/library.h"

namespace deputy::drivers {

Result<Library> Library::open(const std::string& path, const SharedLibrary::Options& options) {
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  const Result<SharedLibrary> library = SharedLibrary::open(file, options);
  DEPUTY_REQUIRE(library.ok(), "cannot load {}", library.error().message());
  return Library(path, *library);
}

Status Library::check_complete(std::string_view api) const {
  DEPUTY_REQUIRE(missing_.empty(), "{} does not have {}: {} is missing", path_, api, missing_);
  return {};
}

void* Library::address_of(const char* name) {
  void* address = library_.find(name);
  if (!address && missing_.empty()) missing_ = name;
  return address;
}

}  // namespace deputy::drivers
