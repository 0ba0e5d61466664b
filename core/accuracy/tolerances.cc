#include "deputy/accuracy/tolerances.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iterator>
#include <sstream>

#include "deputy/abi/tolerance_extension.h"
#include "deputy/graph/array.h"
#include "deputy/ops/definition.h"
#include "deputy/platform/text_file.h"

namespace deputy::accuracy {
namespace {

constexpr std::string_view kToleranceFormat = "1";

bool is_bounded_by_share(ElementType type) {
  return arrays::is_floating(type) || type == ElementType::complex64 || type == ElementType::complex128;
}

Result<ElementType> bounded_type_named(std::string_view name) {
  for (int32_t number = 0; is_known(ElementType{number}); ++number) {
    const ElementType type{number};
    if (to_string(type) != name) continue;
    DEPUTY_REQUIRE(is_bounded_by_share(type) || (arrays::is_numeric(type) && type != ElementType::boolean),
                   "results of type {} have no bound to widen", name);
    return type;
  }
  return Error("'{}' is not a type, such as int8 or float32", name);
}

Status add_tolerance_line(Tolerances& tolerances, const std::string& line, const std::string& source) {
  std::istringstream stream(line.substr(0, line.find('#')));
  const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
  if (words.empty()) return {};
  if (words[0] == "format") {
    DEPUTY_REQUIRE(words.size() == 2 && words[1] == kToleranceFormat,
                   "Deputy " DEPUTY_VERSION " reads format {}, not '{}'", kToleranceFormat, join(words, " "));
    return {};
  }
  DEPUTY_REQUIRE(words.size() == 3, "'{}' is not an operator, a type and a bound with spaces between, as in '{}'",
                 join(words, " "), "EXP int16 40");
  double bound = 0;
  const char* last = words[2].data() + words[2].size();
  const auto [end, error] = std::from_chars(words[2].data(), last, bound);
  DEPUTY_REQUIRE(error == std::errc() && end == last, "the bound '{}' is not a number such as 2, 0.001 or 1e-3",
                 words[2]);
  add_tolerances(tolerances, {DEPUTY_TRY(make_tolerance(words[0], words[1], bound, source))});
  return {};
}

Result<Tolerance> tolerance_from_abi(const DeputyTolerance* raw, const std::string& source) {
  DEPUTY_REQUIRE(raw != nullptr && DEPUTY_HAS_FIELD(raw, DeputyTolerance, bound) && raw->op != nullptr,
                 "it is incomplete");
  DEPUTY_REQUIRE(is_known(ElementType{raw->type}), "{} is not the number of a type", raw->type);
  return make_tolerance(raw->op, to_string(ElementType{raw->type}), raw->bound, source);
}

}  // namespace

double widened_bound(const Tolerances& tolerances, std::string_view op, ElementType type) {
  double widest = 0;
  for (const Tolerance& tolerance : tolerances) {
    if (tolerance.type == type && tolerance.op == op) widest = std::max(widest, tolerance.bound);
  }
  return widest;
}

void add_tolerances(Tolerances& tolerances, const Tolerances& more) {
  for (const Tolerance& tolerance : more) {
    if (std::ranges::count(tolerances, tolerance) == 0) tolerances.push_back(tolerance);
  }
}

std::string to_string(const Tolerance& tolerance) {
  const char* unit = is_bounded_by_share(tolerance.type) ? "of the larger of 1 and its size"
                     : tolerance.bound == 1              ? "step"
                                                         : "steps";
  return format("{} {} may be off by {} {}, says {}", tolerance.op, tolerance.type, tolerance.bound, unit,
                tolerance.source);
}

bool is_operator_name(std::string_view name) {
  static constexpr auto kBuiltins = std::to_array<std::string_view>({
#define DEPUTY_OP_CODE(number, enumerator, text) text,
#include "deputy/graph/op_codes.inc"
#undef DEPUTY_OP_CODE
  });
  if (name.empty() || name == to_string(OpCode::custom)) return false;
  const auto is_named = [&](const ops::Definition& known) { return known.id.custom_name == name; };
  return std::ranges::count(kBuiltins, name) > 0 || std::ranges::any_of(ops::all_definitions(), is_named);
}

Result<Tolerance> make_tolerance(std::string_view op, std::string_view type, double bound, std::string source) {
  DEPUTY_REQUIRE(is_operator_name(op), "'{}' is not an operator, such as CONV_2D", op);
  const ElementType known = DEPUTY_TRY(bounded_type_named(type));
  DEPUTY_REQUIRE(std::isfinite(bound) && bound >= 0, "the bound is {}, but must be finite and not negative", bound);
  return Tolerance{std::string(op), known, bound, std::move(source)};
}

Result<Tolerances> declared_tolerances(const DeputyBackend& backend) {
  Tolerances tolerances;
  const auto* table = static_cast<const DeputyToleranceExtension*>(
      backend.extension != nullptr ? backend.extension(backend.user_data, DEPUTY_EXTENSION_TOLERANCES) : nullptr);
  if (table == nullptr) return tolerances;
  const std::string source = format("backend '{}'", backend.name);
  DEPUTY_REQUIRE(DEPUTY_HAS_FIELD(table, DeputyToleranceExtension, tolerances) &&
                     (table->tolerances != nullptr || table->tolerance_count == 0),
                 "{}: its table of tolerances is incomplete", source);
  for (size_t i = 0; i < table->tolerance_count; ++i) {
    add_tolerances(
        tolerances,
        {DEPUTY_TRY(tolerance_from_abi(table->tolerances[i], source).within("{}: tolerance {}", source, i))});
  }
  return tolerances;
}

Result<Tolerances> parse_tolerances(std::string text, const std::string& source) {
  // A lone carriage return ends a line too. Otherwise a comment would swallow the lines after it.
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  Tolerances tolerances;
  std::istringstream lines(text);
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number)
    DEPUTY_TRY(add_tolerance_line(tolerances, line, source).within("{}: line {}", source, number));
  return tolerances;
}

Result<Tolerances> read_tolerances(const std::string& path) {
  return parse_tolerances(DEPUTY_TRY(read_text(path)), path);
}

}  // namespace deputy::accuracy
