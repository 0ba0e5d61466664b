#include "deputy/ops/features.h"

#include <farmhash.h>

#include <algorithm>
#include <cstring>

#include "deputy/reference/moving.h"

namespace deputy::reference {
namespace {

// Calls `found(index of the key, row of the table)` for each key that the table has, and writes the hits.
template <class Found>
void look_up(const Call& call, const Found& found) {
  const auto wanted = call.read<int32_t>(0);
  const auto keys = call.read<int32_t>(1);
  const auto hits = call.write<uint8_t>(1);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const auto at = std::ranges::lower_bound(keys, wanted[i]);
    hits[i] = at != keys.end() && *at == wanted[i] ? 1 : 0;
    if (hits[i] != 0) found(i, at - keys.begin());
  }
}

Status look_up_rows(const ops::HashtableLookup&, const Call& call) {
  const auto output = call.write<std::byte>(0);
  const size_t width = output.size() / call[0].shape[0];
  std::ranges::fill(output, std::byte{0});
  look_up(call, [&](size_t i, size_t row) {
    std::ranges::copy(call.read<std::byte>(2).subspan(row * width, width), output.subspan(i * width).begin());
  });
  return {};
}

Status look_up_strings(const ops::HashtableLookup&, const Call& call) {
  const Strings table = DEPUTY_TRY(call.strings(2));
  std::vector<std::string_view> strings(call[0].shape[0]);
  look_up(call, [&](size_t i, size_t row) { strings[i] = table[static_cast<int>(row)]; });
  return call.write_strings(0, call[0].shape, strings);
}

size_t lsh_workspace_size(const ops::LshProjection&, const Operands& in) {
  return Workspace::size_of<char>(sizeof(float) + in[1].byte_size() / in[1].shape[0]);
}

// Rows are equal shares of the tensor's bytes, whatever its type.
Status lsh_projection(const ops::LshProjection& op, const Call& call) {
  const Bytes input = DEPUTY_TRY(call.bytes(1));
  const int rows = call[1].shape[0];
  const size_t width = input.size() / rows;
  Workspace workspace(call);
  const auto message = workspace.take<char>(sizeof(float) + width);
  const auto bit_for = [&](const float& seed) -> uint32_t {
    std::memcpy(message.data(), &seed, sizeof seed);
    double sum = 0;
    for (int row = 0; row < rows; ++row) {
      std::ranges::copy(input.subspan(row * width, width), std::as_writable_bytes(message).begin() + sizeof seed);
      const auto fingerprint = static_cast<int64_t>(util::Fingerprint64(message.data(), message.size()));
      sum += static_cast<double>(fingerprint) * (call.has(2) ? call.read<float>(2)[row] : 1);
    }
    return sum > 0 ? 1 : 0;
  };

  const auto seeds = call.read<float>(0);
  const auto output = call.write<uint32_t>();
  const size_t bits = seeds.size() / output.size();
  for (uint32_t i = 0; i < output.size(); ++i) {
    output[i] = op.type == ops::LshProjection::Type::sparse ? i : 0;
    for (const float& seed : seeds.subspan(i * bits, bits)) output[i] = output[i] << 1 | bit_for(seed);
  }
  return {};
}

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  std::vector<std::string_view> words;
  for (size_t first = text.find_first_not_of(kSpace); first < text.size();) {
    const size_t last = text.find_first_of(kSpace, first);
    words.push_back(text.substr(first, last - first));
    first = text.find_first_not_of(kSpace, last);
  }
  return words;
}

// A search in depth, which lists an n-gram after all that extend it.
Status skip_gram(const ops::SkipGram& op, const Call& call) {
  constexpr size_t kMaxEffort = 1 << 26;  // in bytes, since the number of n-grams grows exponentially
  const std::vector<std::string_view> words = words_of(DEPUTY_TRY(call.strings(0))[0]);
  const int count = std::ssize(words) < op.ngram_size ? 0 : static_cast<int>(words.size());
  std::vector<std::string> grams;
  std::vector<int> picked;
  size_t effort = 0;
  for (int next = 0; next < count || !picked.empty(); ++next) {
    const bool is_full = std::ssize(picked) == op.ngram_size;
    if (next < count && !is_full && (picked.empty() || next - picked.back() - 1 <= op.max_skip_size)) {
      picked.push_back(next);
      continue;
    }
    if (is_full || op.include_all_ngrams) {
      std::string& gram = grams.emplace_back();
      for (const int word : picked) gram.append(gram.empty() ? "" : " ").append(words[word]);
      effort += gram.size();
    }
    effort += sizeof(std::string);
    DEPUTY_REQUIRE(effort <= kMaxEffort, "{} words have too many skip-grams of {}", count, op.ngram_size);
    next = picked.back();
    picked.pop_back();
  }
  const std::vector<std::string_view> views(grams.begin(), grams.end());
  return call.write_strings(0, Shape{static_cast<int32_t>(views.size())}, views);
}

}  // namespace

Entries features_kernels() {
  return {
      entry<ops::HashtableLookup>({{gives_strings, look_up_strings, nullptr, true}, {takes_whole_bytes, look_up_rows}}),
      entry<ops::LshProjection>({{takes<int32_t(float)>, lsh_projection, lsh_workspace_size}}),
      entry<ops::SkipGram>({{gives_strings, skip_gram, nullptr, true}}),
  };
}

}  // namespace deputy::reference
