#include "deputy/gpu/backend.h"

#include <charconv>

#include "deputy/gpu/driver_process.h"
#include "deputy/gpu/lowering/lowering.h"
#include "deputy/gpu/program.h"
#include "deputy/ops/indexing.h"

namespace deputy::gpu {
namespace {

class Gpu final : public sdk::Backend {
 public:
  Gpu(std::unique_ptr<Device> device, const Options& options) : device_(std::move(device)), options_(options) {}

  Status supports(const NodeView& node) override { return Lowering(device_->limits()).lower(node); }

  // A partition that fails moves to the next backend for good, so an application's bad index must not take the layers
  // along. Indices that the model computes itself are not worth a round trip.
  int group(const NodeView& node) override {
    const bool gathers = (node.is<ops::Gather>() || node.is<ops::GatherNd>()) && !node.has_value(1);
    return DEPUTY_GROUP_DEFAULT + (gathers && !node.graph().producer(node.node().inputs[1]) ? 1 : 0);
  }

  sdk::Compiled compile(const sdk::Partition& partition) override {
    return compile_program(partition, options_, *device_);
  }

  Status read(const DeputyBuffer& from, void* to) override {
    const std::unique_ptr<Buffer> buffer = DEPUTY_TRY(device_->borrow(from.data, from.size));
    return device_->read({buffer.get(), 0, from.size}, to);
  }

  Status write(const DeputyBuffer& to, const void* from) override {
    const std::unique_ptr<Buffer> buffer = DEPUTY_TRY(device_->borrow(to.data, to.size));
    return device_->write({buffer.get(), 0, to.size}, from);
  }

 private:
  std::unique_ptr<Device> device_;
  Options options_;
};

std::vector<std::string> labels_of(const std::vector<DeviceName>& devices) {
  constexpr std::array kKinds{"discrete GPU", "integrated GPU", "accelerator", "software"};
  std::vector<std::string> labels;
  for (const auto& [name, kind, driver] : devices) {
    labels.push_back(
        format("{}{} ({})", name, driver.empty() ? "" : ", driver " + driver, kKinds[static_cast<size_t>(kind)]));
  }
  return labels;
}

bool mentions(const std::string& text, const std::string& part) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return !std::ranges::search(text, part, {}, lower, lower).empty();
}

}  // namespace

Result<size_t> choose_device(const std::vector<DeviceName>& devices, const std::string& wanted) {
  size_t index = 0;
  const auto [end, error] = std::from_chars(wanted.data(), wanted.data() + wanted.size(), index);
  const bool is_number = error == std::errc() && end == wanted.data() + wanted.size();
  if (is_number && index < devices.size()) return index;

  // A number of three digits or more that is no index is a model's, as in device=4090.
  std::optional<size_t> best;
  for (size_t i = 0; i < devices.size() && !(is_number && wanted.size() < 3); ++i) {
    const bool matches = wanted == "auto" || mentions(devices[i].name, wanted);
    if (matches && (!best || devices[i].kind < devices[*best].kind)) best = i;
  }
  if (best) return *best;
  return Error("there is no device '{}'; the devices, from 0, are {}", wanted, join(labels_of(devices), "; "))
      .with_code(ErrorCode::unavailable);
}

sdk::BackendDescription describe(const Driver& driver) {
  std::vector<sdk::Option> options{
      {"device", DEPUTY_OPTION_STRING, "auto", "an index, or part of a name; auto prefers a real GPU to software"},
      {"precision", DEPUTY_OPTION_STRING, "fp32",
       "how weights and inner tensors of floats are stored; arithmetic is always in fp32", "fp32|fp16"},
      {"fuse", DEPUTY_OPTION_BOOL, "true", "merge elementwise nodes into the kernel that feeds them"},
      {"cache", DEPUTY_OPTION_STRING, "auto", "a folder for compiled kernels, auto for the user's cache, or off"}};
  options.insert(options.end(), driver.options.begin(), driver.options.end());
  return {.name = driver.name,
          .version = DEPUTY_VERSION,
          .description = driver.description,
          .flags = DEPUTY_BACKEND_INLINED_COMPOSITES,
          .memory = driver.memory,
          .options = options,
          .devices = [list = driver.devices]() -> Result<std::vector<std::string>> {
            DEPUTY_TRY(claim_driver_for_this_process());
            return labels_of(DEPUTY_TRY(list()));
          },
          .create = [open = driver.open](const sdk::Config& config) -> sdk::Created {
            DEPUTY_TRY(claim_driver_for_this_process());
            const Options chosen{config.text("precision") == "fp16", config.flag("fuse"), config.reuse_memory()};
            return std::make_unique<Gpu>(DEPUTY_TRY(open(config)), chosen);
          }};
}

}  // namespace deputy::gpu
