#include "deputy/platform/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <vector>

namespace deputy {

Result<SharedLibrary> SharedLibrary::open(const std::string& file, const Options& options) {
  const int mode = RTLD_NODELETE | (options.is_global ? RTLD_GLOBAL : RTLD_LOCAL) |
                   (options.is_lazy ? RTLD_LAZY : RTLD_NOW) | (options.prefers_own_symbols ? RTLD_DEEPBIND : 0);
  void* handle = dlopen(file.c_str(), mode);
  DEPUTY_REQUIRE(handle != nullptr, "{}", dlerror());
  return SharedLibrary(handle);
}

void* SharedLibrary::address_of(const char* name) const { return dlsym(handle_, name); }

void* find_loaded_symbol(const std::string& name) {
  if (void* symbol = dlsym(RTLD_DEFAULT, name.c_str())) return symbol;
  std::vector<std::string> libraries;
  const auto collect = [](dl_phdr_info* info, size_t, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(collect, &libraries);
  for (const std::string& library : libraries) {
    void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    if (void* symbol = dlsym(handle, name.c_str())) return symbol;  // the open handle keeps it loaded
    dlclose(handle);
  }
  return nullptr;
}

std::string binary_containing(const void* address) {
  Dl_info info;
  return dladdr(address, &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "";
}

std::string own_binary() {
  Dl_info info;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_binary), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_library = object != nullptr && *object->l_name != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_library ? object->l_name : "/proc/self/exe", ignored);
}

void make_own_symbols_global() {
  dlopen(own_binary().c_str(), RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);  // it fails for a program, which needs nothing
}

}  // namespace deputy
