// Takes the place of remote.cc in a build without plugins/remote.
#include "deputy/registry/remote.h"

namespace deputy {
namespace {

constexpr std::string_view kBuiltWithoutWorkers = "this Deputy was built without workers (-DDEPUTY_REMOTE=OFF)";

}  // namespace

Result<RemoteTable> load_remotely(const std::string& name, const SplitOptions& options, Purpose) {
  DEPUTY_REQUIRE(options.isolation->is_after_fork, "backend '{}': option '{}' cannot be used, since {}", name,
                 options.isolation->via.empty() ? "isolate" : "via", kBuiltWithoutWorkers);
  return RemoteTable{nullptr, Error("it was loaded before this process was forked, and {}", kBuiltWithoutWorkers)};
}

Status run_worker(const Registry&, bool, const FenceBackend&) { return Error("{}", kBuiltWithoutWorkers); }

}  // namespace deputy
