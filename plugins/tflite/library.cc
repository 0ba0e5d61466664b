#include "deputy/tflite/library.h"

#include <cstring>

#include "deputy/base/log.h"
#include "deputy/platform/fork.h"
#include "deputy/platform/mapped_file.h"
#include "tensorflow/lite/acceleration/configuration/c/stable_delegate.h"

namespace deputy::tflite {
namespace {

constexpr const char* kCreateSymbol = "tflite_plugin_create_delegate";
constexpr const char* kDestroySymbol = "tflite_plugin_destroy_delegate";

using Options = std::span<const DeputyOptionValue* const>;

// A library's error callback has no argument that says who called the library, so its messages are collected here.
// Some libraries keep the callback and call it later. Those messages are logged.
thread_local std::vector<std::string>* collected_messages = nullptr;

void collect_message(const char* message) {
  if (message == nullptr) return;
  if (collected_messages == nullptr) return log_line(message);
  collected_messages->emplace_back(message);
}

// Calls `create`, and gives the delegate an owner that calls `destroy`.
template <class Create>
MadeDelegate own(const Create& create, void (*destroy)(TfLiteDelegate*),
                 std::shared_ptr<const void> keep_alive = nullptr) {
  std::vector<std::string> messages;
  collected_messages = &messages;
  const Result<TfLiteDelegate*> made = guarded([&]() -> Result<TfLiteDelegate*> { return create(); });
  collected_messages = nullptr;
  if (!made.ok()) messages.push_back(made.error().message());
  DEPUTY_REQUIRE(made.ok() && *made != nullptr, "the library made no delegate{}",
                 messages.empty() ? ", and gave no reason" : ": " + join(messages, "; "));
  std::ranges::for_each(messages, log_line);
  return std::shared_ptr<TfLiteDelegate>(
      *made, [destroy, keep_alive = std::move(keep_alive), stamp = ProcessStamp()](TfLiteDelegate* delegate) {
        if (stamp.is_inherited()) return;  // it would wait for the parent's threads, or close the parent's device
        const Status status = guarded([&] {
          destroy(delegate);
          return Status();
        });
        if (!status.ok()) log_line("destroying a delegate: " + status.error().message());
      });
}

// Its one option is the file with its settings.
MadeDelegate make_stable_delegate(const TfLiteDelegatePlugin& plugin, Options options) {
  // A FlatBuffer whose root table has no field: the root's offset, a vtable, and the way back to that.
  alignas(4) static constexpr std::array<uint8_t, 12> kNoSettings = {8, 0, 0, 0, 4, 0, 4, 0, 4, 0, 0, 0};
  Bytes settings = std::as_bytes(std::span(kNoSettings));
  std::shared_ptr<const MappedFile> file;
  for (const DeputyOptionValue* option : options) {
    DEPUTY_REQUIRE(std::string_view(option->name) == "settings",
                   "there is no option '{}'; a stable delegate takes settings=FILE", option->name);
    file = DEPUTY_TRY(MappedFile::open(option->text));
    settings = file->bytes();
  }
  uint32_t root = 0;
  if (settings.size() >= sizeof root) std::memcpy(&root, settings.data(), sizeof root);
  DEPUTY_REQUIRE(root >= sizeof root && root % 4 == 0 && root <= settings.size() - sizeof root,
                 "its settings are not a binary TFLiteSettings FlatBuffer; flatc --binary makes one from JSON");
  return own([&] { return plugin.create(settings.data() + root); }, plugin.destroy, file);
}

Result<DelegateSource> stable_source(const TfLiteStableDelegate& stable, const std::string& file_name) {
  const std::string_view abi = stable.delegate_abi_version != nullptr ? stable.delegate_abi_version : "";
  DEPUTY_REQUIRE(abi.starts_with("1."),
                 "it has version '{}' of the stable delegate interface, and Deputy knows version 1", abi);
  const TfLiteDelegatePlugin* plugin = stable.delegate_plugin;
  DEPUTY_REQUIRE(plugin != nullptr && plugin->create != nullptr && plugin->destroy != nullptr,
                 "its stable delegate lacks create or destroy");
  return DelegateSource{
      stable.delegate_name != nullptr && *stable.delegate_name != '\0' ? stable.delegate_name : file_name,
      stable.delegate_version != nullptr ? stable.delegate_version : "",
      "A stable TFLite delegate; settings=FILE gives it a TFLiteSettings FlatBuffer",
      [plugin](Options options) { return make_stable_delegate(*plugin, options); }};
}

}  // namespace

MadeDelegate make_external_delegate(SharedLibrary library, std::span<const char* const> keys,
                                    std::span<const char* const> values) {
  using Create = TfLiteDelegate*(const char* const*, const char* const*, size_t, void (*)(const char*));
  const auto create = library.find<Create>(kCreateSymbol);
  const auto destroy = library.find<void(TfLiteDelegate*)>(kDestroySymbol);
  DEPUTY_REQUIRE(create != nullptr && destroy != nullptr, "it does not export {}",
                 create == nullptr ? kCreateSymbol : kDestroySymbol);
  return own([&] { return create(keys.data(), values.data(), keys.size(), collect_message); }, destroy);
}

Result<std::optional<DelegateSource>> find_delegate_in(SharedLibrary library, const std::string& path) {
  const std::string file_name = path.substr(path.rfind('/') + 1);
  if (library.find(kCreateSymbol) != nullptr) {
    const auto make = [library](Options options) {
      std::vector<const char*> keys, values;
      for (const DeputyOptionValue* option : options) {
        keys.push_back(option->name);
        values.push_back(option->text);
      }
      return make_external_delegate(library, keys, values);
    };
    return DelegateSource{file_name, "", "An external TFLite delegate; its options pass through as text", make};
  }
  const auto* stable = library.find<const TfLiteStableDelegate>("TFL_TheStableDelegate");
  if (stable == nullptr) return std::optional<DelegateSource>();
  return DEPUTY_TRY(stable_source(*stable, file_name));
}

}  // namespace deputy::tflite
