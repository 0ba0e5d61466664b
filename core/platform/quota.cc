#include "deputy/platform/quota.h"

#include <algorithm>
#include <fstream>

namespace deputy {
namespace {

// Both versions of the interface give microseconds of work and of the period, or "max" or -1 for no limit.
std::optional<int> quota_of(const std::string& group, bool is_unified) {
  int64_t work = 0, period = 0;
  if (is_unified) {
    std::ifstream(group + "/cpu.max") >> work >> period;
  } else {
    std::ifstream(group + "/cpu.cfs_quota_us") >> work;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  if (work <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((work - 1) / period + 1, 1 << 16));
}

}  // namespace

// A line is "ID:CONTROLLERS:PATH". Every group above counts too, and a container may see only the topmost.
std::optional<int> processor_quota(const std::string& root) {
  std::optional<int> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    const bool is_unified = controllers.empty();
    if (!is_unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    for (size_t end = path.size(); end != std::string::npos;
         end = end == 0 ? std::string::npos : path.rfind('/', end - 1)) {
      const std::optional<int> quota = quota_of(mount + path.substr(0, end), is_unified);
      if (quota && (!least || *quota < *least)) least = quota;
    }
  }
  return least;
}

}  // namespace deputy
