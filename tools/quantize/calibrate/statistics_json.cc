#include <cmath>

#include "deputy/quantize/json.h"
#include "deputy/quantize/statistics.h"

namespace deputy::quantize {
namespace {

constexpr std::string_view kStatisticsFormat = "deputy statistics";
constexpr int kStatisticsVersion = 1;

Json write_tensor(const Place& place, const TensorStatistics& tensor) {
  const Distribution& values = tensor.values;
  const auto is_filled = [](uint64_t count) { return count > 0; };
  const auto first = std::ranges::find_if(values.bins, is_filled);
  const auto end = std::max(first, std::find_if(values.bins.rbegin(), values.bins.rend(), is_filled).base());
  return {{"subgraph", place.graph},
          {"tensor", place.index},
          {"name", tensor.name},
          {"range", values.range.empty() ? Json() : Json::array({values.range.min, values.range.max})},
          {"zeros", values.zeros},
          {"non_finite", values.non_finite},
          {"exponent", values.exponent},
          {"first_bin", first - values.bins.begin()},
          {"bins", std::vector(first, end)},
          {"visits", tensor.visits},
          {"channel_sums", tensor.channel_sums}};
}

Result<TensorStatistics> read_tensor(const Json& json) {
  TensorStatistics tensor{.name = json.at("name"),
                          .channel_sums = json.at("channel_sums").get<std::vector<int64_t>>(),
                          .visits = json.at("visits")};
  Distribution& values = tensor.values;
  if (const Json& range = json.at("range"); !range.is_null()) values.range = {range.at(0), range.at(1)};
  values.zeros = json.at("zeros");
  values.non_finite = json.at("non_finite");
  values.exponent = json.at("exponent");
  const auto bins = json.at("bins").get<std::vector<uint64_t>>();
  const size_t first = json.at("first_bin");
  const bool fits = values.exponent >= Distribution::kLeastExponent && values.exponent <= 128 &&
                    values.range.reach() < std::ldexp(1, values.exponent) && first <= values.bins.size() &&
                    bins.size() <= values.bins.size() - first;
  DEPUTY_REQUIRE(fits && tensor.visits >= 0, "the statistics are damaged: the histogram of '{}' does not fit its range",
                 tensor.name);
  std::ranges::copy(bins, values.bins.begin() + static_cast<ptrdiff_t>(first));
  return tensor;
}

}  // namespace

std::string to_json(const Statistics& statistics) {
  Json tensors = Json::array();
  for (const auto& [place, tensor] : statistics.tensors) tensors.push_back(write_tensor(place, tensor));
  return dump({{"format", kStatisticsFormat},
               {"version", kStatisticsVersion},
               {"model", statistics.model},
               {"samples", statistics.samples},
               {"tensors", std::move(tensors)}},
              -1);
}

Result<Statistics> parse_statistics(std::string_view json) {
  const Json whole = DEPUTY_TRY(parse_object(json));
  try {
    DEPUTY_REQUIRE(whole.value("format", "") == kStatisticsFormat, "these are not statistics from deputy calibrate");
    DEPUTY_REQUIRE(whole.at("version") == kStatisticsVersion,
                   "the statistics have version {}, but this Deputy reads version {}", whole.at("version").dump(),
                   kStatisticsVersion);
    Statistics statistics{whole.at("model"), whole.at("samples")};
    for (const Json& tensor : whole.at("tensors"))
      statistics.tensors[{tensor.at("subgraph"), tensor.at("tensor")}] = DEPUTY_TRY(read_tensor(tensor));
    return statistics;
  } catch (const Json::exception& error) {
    return Error("the statistics are damaged: {}", error.what());
  }
}

}  // namespace deputy::quantize
