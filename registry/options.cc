#include "deputy/registry/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <sstream>

#include "deputy/base/abi_config.h"
#include "deputy/platform/thread_pool.h"

namespace deputy {
namespace {

constexpr std::string_view kVendorPrefix = "plugin.";

template <class Number>
bool parse_number(std::string_view text, Number& value) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

std::optional<bool> parse_bool(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  if (text == "true" || text == "1" || text == "yes" || text == "on") return true;
  if (text == "false" || text == "0" || text == "no" || text == "off") return false;
  return std::nullopt;
}

std::vector<std::string> choices_of(const DeputyOption& option) {
  std::vector<std::string> choices;
  std::istringstream text(option.choices != nullptr ? option.choices : "");
  for (std::string choice; std::getline(text, choice, '|');) choices.push_back(choice);
  return choices;
}

Error wrong_value(std::string_view name, std::string_view value, std::string_view wanted) {
  return Error("option '{}' is '{}', but must be {}", name, value, wanted);
}

Result<int> parse_count(const BackendOption& option) {
  int count = 0;
  if (!parse_number(option.value, count) || count < 0)
    return wrong_value(option.name, option.value, "a whole number, 0 or more");
  return count;
}

Result<BackendPolicy::Required> parse_required(const BackendOption& option) {
  if (option.value == "all") return BackendPolicy::Required::all;
  const std::optional<bool> flag = parse_bool(option.value);
  if (!flag) return wrong_value(option.name, option.value, "true, false or all");
  return *flag ? BackendPolicy::Required::yes : BackendPolicy::Required::no;
}

Status parse_verify(const BackendOption& option, SplitOptions& split) {
  constexpr std::string_view kHalf = "/fp16";
  std::string_view count = option.value;
  if (count.ends_with(kHalf)) {
    count.remove_suffix(kHalf.size());
    split.is_fp16 = true;
  }
  split.verifies_once = count == "once";
  int& every = split.policy.verify_every;
  if (*split.verifies_once || (parse_number(count, every) && every >= 0)) return {};
  return wrong_value(option.name, option.value, "once, or a number of invokes, as in verify=100 or verify=100/fp16");
}

bool is_of_isolation(const BackendOption& option) {
  return option.name == "isolate" || option.name == "via" || option.name == "timeout_ms";
}

Result<std::optional<Isolation>> parse_isolation(const std::vector<BackendOption>& options) {
  Isolation isolation;
  std::optional<bool> isolates;
  bool has_timeout = false;
  for (const BackendOption& option : options) {
    if (option.name == "isolate") {
      isolates = DEPUTY_TRY(parse_flag(option));
    } else if (option.name == "via") {
      if (option.value.empty()) return wrong_value(option.name, option.value, "a command");
      isolation.via = option.value;
    } else if (option.name == "timeout_ms") {
      isolation.timeout_ms = DEPUTY_TRY(parse_count(option));
      has_timeout = true;
    }
  }
  const bool is_remote = isolates.value_or(!isolation.via.empty());
  DEPUTY_REQUIRE(is_remote || isolation.via.empty(), "option 'via' contradicts isolate=false");
  DEPUTY_REQUIRE(is_remote || !has_timeout,
                 "option 'timeout_ms' needs isolate or via: only another process can be stopped");
  return is_remote ? std::optional(isolation) : std::optional<Isolation>();
}

Result<DeputyOptionValue> typed_value(const DeputyOption& option, const char* text, void* handle) {
  DeputyOptionValue value{
      .struct_size = sizeof(DeputyOptionValue), .name = option.name, .text = text, .handle = handle};
  DEPUTY_REQUIRE(handle == nullptr || option.type == DEPUTY_OPTION_HANDLE, "option '{}' takes no handle", option.name);
  switch (option.type) {
    case DEPUTY_OPTION_BOOL: {
      const std::optional<bool> flag = parse_bool(text);
      if (!flag) return wrong_value(option.name, text, "true or false");
      value.integer = *flag ? 1 : 0;
      break;
    }
    case DEPUTY_OPTION_INT:
      if (!parse_number(text, value.integer)) return wrong_value(option.name, text, "a whole number");
      break;
    case DEPUTY_OPTION_FLOAT:
      if (!parse_number(text, value.real)) return wrong_value(option.name, text, "a number");
      break;
    case DEPUTY_OPTION_HANDLE:
      DEPUTY_REQUIRE(*text == '\0', "option '{}' is a handle, which only a program can give, not text", option.name);
      break;
    default:
      if (const auto choices = choices_of(option); !choices.empty() && std::ranges::count(choices, text) == 0) {
        return wrong_value(option.name, text, "one of " + join(choices));
      }
  }
  return value;
}

Error unknown_option(const DeputyBackend& backend, const std::string& name) {
  std::vector<std::string> known;
  for (const OptionInfo& option : describe_options(backend)) known.push_back(option.name);
  for (const OptionInfo& option : runtime_options()) known.push_back(option.name);
  return Error("there is no option '{}'; known options: {}", name, join(known));
}

Result<int64_t> parse_amount(const BackendOption& option) {
  std::string_view digits = option.value;
  const size_t unit = digits.empty() ? std::string_view::npos : std::string_view("KMG").find(digits.back());
  const int shift = unit == std::string_view::npos ? 0 : 10 * static_cast<int>(unit + 1);
  if (shift > 0) digits.remove_suffix(1);
  int64_t amount = 0;
  if (!parse_number(digits, amount) || amount < 0 || amount > INT64_MAX >> shift) {
    return wrong_value(option.name, option.value, "a whole number, with or without K, M or G");
  }
  return amount << shift;
}

Result<Limits> parse_limits(std::string text) {
  const std::map<std::string, int64_t Limits::*> fields{{"tensor_bytes", &Limits::tensor_bytes},
                                                        {"memory_bytes", &Limits::memory_bytes},
                                                        {"rank", &Limits::rank},
                                                        {"nodes", &Limits::nodes},
                                                        {"nesting", &Limits::nesting},
                                                        {"plans", &Limits::plans}};
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const auto& [name, field] : fields) names.push_back(name);

  std::ranges::replace(text, ',', ':');
  const BackendList list = DEPUTY_TRY(parse_backend_list("limits:" + text));
  Limits limits;
  for (const BackendOption& option : list[0].options) {
    DEPUTY_REQUIRE(fields.contains(option.name), "there is no limit '{}'; known limits: {}", option.name, join(names));
    limits.*fields.at(option.name) = DEPUTY_TRY(parse_amount(option));
  }
  return limits;
}

}  // namespace

Result<bool> parse_flag(const BackendOption& option) {
  const std::optional<bool> flag = parse_bool(option.value);
  if (!flag) return wrong_value(option.name, option.value, "true or false");
  return *flag;
}

Result<Limits> default_limits() {
  const char* text = std::getenv("DEPUTY_LIMITS");
  return text == nullptr ? Limits() : parse_limits(text).within("$DEPUTY_LIMITS");
}

std::vector<OptionInfo> runtime_options() {
  return {
      {"required",
       "string",
       "false",
       "true: it is an error if the backend does not load, claims nothing or fails; all: also if it declines a node",
       {"false", "true", "all"}},
      {"max_partitions", "int", "0", "keep only this many partitions, those that gain most; 0 for no limit"},
      {"min_nodes", "int", "1", "leave partitions with fewer nodes to the next backend"},
      {"isolate", "bool", "false", "run the backend in a worker process, which may crash or hang without harm"},
      {"via", "string", "", "run it behind this command, which starts `deputy worker`, as on another machine"},
      {"timeout_ms", "int", "60000", "how long a worker may take for one call; 0 for no limit"},
      {"verify", "string", "once",
       "once: screen each partition's first invoke; N: hold the first and every Nth to the oracle; N/fp16: also allow "
       "16-bit floats; 0: never"},
      {"verify_cache", "string", "auto", "a folder for the verdicts of verify=once, auto for the user's cache, or off"},
      {"verify_tolerances", "string", "", "a file of wider bounds for some operators"},
  };
}

Result<SplitOptions> split_options(const std::vector<BackendOption>& options) {
  SplitOptions split{.isolation = DEPUTY_TRY(parse_isolation(options))};
  for (const BackendOption& option : options) {
    DEPUTY_REQUIRE(std::ranges::count(options, option.name, &BackendOption::name) == 1, "option '{}' is given twice",
                   option.name);
    if (option.name == "required") {
      split.policy.required = DEPUTY_TRY(parse_required(option));
    } else if (option.name == "max_partitions") {
      if (const int limit = DEPUTY_TRY(parse_count(option)); limit > 0) split.policy.max_partitions = limit;
    } else if (option.name == "min_nodes") {
      split.policy.min_nodes = DEPUTY_TRY(parse_count(option));
    } else if (option.name == "verify") {
      DEPUTY_TRY(parse_verify(option, split));
    } else if (option.name == "verify_cache") {
      if (option.value.empty()) return wrong_value(option.name, option.value, "a folder, auto or off");
      split.verify_cache = option.value;
    } else if (option.name == "verify_tolerances") {
      split.verify_tolerances = option.value;
    } else if (!is_of_isolation(option)) {
      if (option.name == "precision" && option.value == "fp16") split.is_fp16 = true;
      if (option.name == "exact" && parse_bool(option.value) == true) split.is_exact = true;
      std::string& name = split.for_backend.emplace_back(option).name;
      if (name.starts_with(kVendorPrefix)) name.erase(0, kVendorPrefix.size());
    }
  }
  return split;
}

Result<std::vector<DeputyOptionValue>> option_values(const DeputyBackend& backend,
                                                     const std::vector<BackendOption>& given) {
  const std::span declared(backend.options, backend.option_count);
  std::vector<DeputyOptionValue> values;
  for (const DeputyOption* option : declared) {
    const auto found = std::ranges::find(given, option->name, &BackendOption::name);
    const char* fallback = option->default_value != nullptr ? option->default_value : "";
    values.push_back(DEPUTY_TRY(found != given.end() ? typed_value(*option, found->value.c_str(), found->handle)
                                                     : typed_value(*option, fallback, nullptr)));
  }
  for (const BackendOption& option : given) {
    if (std::ranges::count(declared, option.name, &DeputyOption::name) > 0) continue;
    if ((backend.flags & DEPUTY_BACKEND_ANY_OPTIONS) == 0) return unknown_option(backend, option.name);
    values.push_back({sizeof(DeputyOptionValue), option.name.c_str(), option.value.c_str(), 0, 0, option.handle});
  }
  return values;
}

Result<std::shared_ptr<Backend>> instantiate(const DeputyBackend& backend, const SplitOptions& options, int threads,
                                             bool reuse_memory, std::shared_ptr<const DeputyModelExtension> model) {
  const bool wants_checks = options.policy.verify_every > 0 || options.verifies_once == true;
  DEPUTY_REQUIRE(!options.isolation && (!wants_checks || options.policy.verifier),
                 "the options isolate, via and verify work in Deputy's list of backends, not in a delegate");
  const PointerList values(DEPUTY_TRY(option_values(backend, options.for_backend)));
  const HostConfig config(ThreadPool::fitting_size(threads), reuse_memory ? 0 : uint32_t{DEPUTY_CONFIG_NO_MEMORY_REUSE},
                          {values.pointers(), values.size()}, model.get());
  std::shared_ptr<Backend> instance = DEPUTY_TRY(Backend::create(backend, config, options.policy));
  return keep_alive_for(std::move(instance), std::move(model));
}

std::shared_ptr<Backend> keep_alive_for(std::shared_ptr<Backend> backend, std::shared_ptr<const void> needed) {
  if (!needed) return backend;
  // A pair destroys its second member first.
  const auto both = std::make_shared<std::pair<std::shared_ptr<const void>, std::shared_ptr<Backend>>>(
      std::move(needed), std::move(backend));
  return {both, both->second.get()};
}

std::vector<OptionInfo> describe_options(const DeputyBackend& backend) {
  constexpr std::array kTypeNames{"bool", "int", "float", "string", "handle"};
  std::vector<OptionInfo> options;
  for (const DeputyOption* option : std::span(backend.options, backend.option_count)) {
    options.push_back({option->name, kTypeNames[option->type], option->default_value ? option->default_value : "",
                       option->help ? option->help : "", choices_of(*option)});
  }
  return options;
}

}  // namespace deputy
