// The C++ way to write a backend: derive from Backend, describe it, and export the description with DEPUTY_PLUGIN.
// Errors and exceptions reach the host as messages. plugins/examples has a complete one.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "deputy/abi/host_extensions.h"
#include "deputy/base/abi_tolerances.h"
#include "deputy/base/immortal.h"
#include "deputy/sdk/program.h"

namespace deputy::sdk {

// One round of claims, for a backend that looks at more than one node at a time.
class Claim {
 public:
  explicit Claim(DeputyClaim& raw) : raw_(raw), graph_(*raw.graph) {}

  const GraphView& graph() const { return graph_; }
  std::span<const int32_t> candidates() const { return {raw_.candidates, raw_.candidate_count}; }

  void accept(int node, int group = DEPUTY_GROUP_DEFAULT) { raw_.accept(&raw_, node, group); }
  void decline(int node, const std::string& reason) { raw_.decline(&raw_, node, reason.c_str()); }

  // The partitions that the answers so far would give. Valid until the next preview.
  std::span<const DeputyPartition* const> preview();

  // Like preview(), but makes the partitions final: later answers do not change them, and later previews omit them.
  std::span<const DeputyPartition* const> commit();

 private:
  DeputyClaim& raw_;
  GraphView graph_;
};

// One instance serves one interpreter, and outlives its programs.
class Backend {
 public:
  virtual ~Backend() = default;

  // Whether it runs this node. The error is the reason that `deputy plan` shows.
  virtual Status supports(const NodeView& node) = 0;

  // Makes the program for a partition of the nodes that it claimed. After an error, the next backend is offered them.
  virtual Compiled compile(const Partition& partition) = 0;

  // Accepts or declines each candidate. By default it accepts the nodes that supports() allows, but for builtin
  // operators on tensors with custom quantization.
  virtual Status claim(Claim& claim);

  // The default claim() asks this for each node that it accepts. Nodes of different groups never share a partition.
  virtual int group(const NodeView&) { return DEPUTY_GROUP_DEFAULT; }

  // These copy between an application's device buffer and the host's memory. A backend needs them only if it sets
  // BackendDescription::memory.
  virtual Status read(const DeputyBuffer& from, void* to);
  virtual Status write(const DeputyBuffer& to, const void* from);
};

// An option that a backend declares. The host parses and checks values, so a backend receives only valid ones.
struct Option {
  std::string name;
  int32_t type = DEPUTY_OPTION_STRING;
  std::string default_value;
  std::string help;
  std::string choices;  // for a string: "fp32|fp16"
};

// A wider bound than the checks' own for the results of one operator and type, as in {"EXP", ElementType::int16, 40}.
struct Tolerance {
  std::string op;
  ElementType type = ElementType::float32;  // of the result
  double bound = 0;  // in steps for an integer type; for a float, a share of the larger of 1 and the result's size
};

// The options and settings with which an instance is created. Asking for an option that was not declared throws.
class Config {
 public:
  explicit Config(const DeputyConfig& raw) : raw_(raw) {}

  int threads() const { return raw_.threads; }
  bool reuse_memory() const { return (raw_.flags & DEPUTY_CONFIG_NO_MEMORY_REUSE) == 0; }

  bool flag(std::string_view name) const { return find(name).integer != 0; }
  int64_t integer(std::string_view name) const { return find(name).integer; }
  double real(std::string_view name) const { return find(name).real; }
  std::string text(std::string_view name) const { return find(name).text; }
  void* handle(std::string_view name) const { return find(name).handle; }

  std::span<const DeputyOptionValue* const> all() const { return {raw_.options, raw_.option_count}; }

  // The host's table of the named extension, which lasts as long as the instance. Null if the host lacks it.
  const void* extension(const char* name) const;

  // The whole model as a .tflite file, through DEPUTY_EXTENSION_MODEL. It lasts as long as the instance.
  Result<Bytes> model_file() const;

 private:
  const DeputyOptionValue& find(std::string_view name) const;

  const DeputyConfig& raw_;
};

// For a backend that keeps the extension's table, in order to release the file or to ask for it later.
Result<Bytes> read_model_file(const DeputyModelExtension* extension);

using Created = Result<std::unique_ptr<Backend>>;

// All that the host knows of a backend before it creates an instance.
struct BackendDescription {
  std::string name;
  std::string version;
  std::string description;
  uint32_t flags = 0;                   // DEPUTY_BACKEND_*
  int32_t memory = DEPUTY_MEMORY_HOST;  // a kind of buffer that its runs take beside the host's
  std::vector<Option> options;
  // Both say that the hardware is absent with ErrorCode::unavailable. `devices` is optional.
  std::function<Result<std::vector<std::string>>()> devices;
  std::function<Created(const Config&)> create;
  std::vector<Tolerance> tolerances;
};

// The C table for a description. It must outlive every registry and interpreter that it is given to.
class BackendTable : public DeputyBackend {
 public:
  explicit BackendTable(BackendDescription source);
  BackendTable(const BackendTable&) = delete;
  BackendTable& operator=(const BackendTable&) = delete;

  const BackendDescription& source() const { return source_; }

 private:
  static const void* find_extension(void* table, const char* extension_name);

  BackendDescription source_;
  DeputyMemoryExtension memory_;
  ToleranceTable tolerances_;
  std::vector<DeputyOption> options_;
  std::vector<const DeputyOption*> option_list_;
};

}  // namespace deputy::sdk

// Defines the entry point of a plugin, given its BackendDescription.
#define DEPUTY_PLUGIN(...)                                                               \
  extern "C" const DeputyBackend* deputy_plugin_backend() {                              \
    return &::deputy::immortal([] { return ::deputy::sdk::BackendTable(__VA_ARGS__); }); \
  }
