#include "deputy/ops/ranking.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "deputy/reference/box.h"
#include "deputy/reference/kernel.h"

namespace deputy::reference {
namespace {

using namespace ops;

// An integer that sorts as the value does, so that one sort serves every type.
template <class T>
int64_t key_of(T value) {
  if constexpr (std::is_same_v<T, Float16>) {
    return key_of(to_float(value));
  } else if constexpr (std::is_same_v<T, float>) {
    const int64_t magnitude = std::bit_cast<int32_t>(std::abs(value));
    return std::isnan(value) ? INT32_MAX : value < 0 ? -magnitude : magnitude;
  } else {
    return value;
  }
}

struct Ranked {
  int64_t key;
  int index;

  // Whether this one comes first.
  bool operator<(const Ranked& other) const { return key != other.key ? key > other.key : index < other.index; }
};

template <class T>
void read_row(const Call& call, int64_t first, std::span<Ranked> row) {
  const std::span<const T> values = call.read<T>(0).subspan(first);
  for (int i = 0; i < std::ssize(row); ++i) row[i] = {key_of(values[i]), i};
}

// Null for a type without an order.
auto row_reader(ElementType type) {
  decltype(&read_row<float>) reader = nullptr;
  visit_type<float, Float16, int8_t, uint8_t, int16_t, int32_t, int64_t>(type,
                                                                         [&]<class T>(T) { reader = read_row<T>; });
  return reader;
}

bool takes_ordered(const Operands& in) { return row_reader(in[0].type) != nullptr; }

template <class Op>
size_t row_size(const Op&, const Operands& in) {
  return Workspace::size_of<Ranked>(in[0].shape.back());
}

void copy_value(const Call& call, int64_t from, int64_t to) {
  const size_t size = element_size(call[0]);
  std::memcpy(&call.write<std::byte>()[to * size], &call.read<std::byte>(0)[from * size], size);
}

void write_index(const Call& call, int64_t position, int index) {
  visit_type<int16_t, int32_t, int64_t>(call.output(1).type,
                                        [&]<class T>(T) { call.write<T>(1)[position] = static_cast<T>(index); });
}

Status top_k(const TopK&, const Call& call) {
  const int width = call[0].shape.back();
  const int k = call.output().shape.back();
  Workspace workspace(call);
  const std::span<Ranked> row = workspace.take<Ranked>(width);
  for (int64_t r = 0; r < call[0].shape.elements() / width; ++r) {
    row_reader(call[0].type)(call, r * width, row);
    std::partial_sort(row.begin(), row.begin() + k, row.end());
    for (int i = 0; i < k; ++i) {
      copy_value(call, r * width + row[i].index, r * k + i);
      write_index(call, r * k + i, row[i].index);
    }
  }
  return {};
}

Status unique(const Unique&, const Call& call) {
  const int size = call[0].shape[0];
  std::vector<Ranked> sorted(size);
  row_reader(call[0].type)(call, 0, sorted);
  std::sort(sorted.begin(), sorted.end());

  std::vector<int> first_equal(size);
  int count = 0;
  for (int i = 0; i < size; ++i) {
    const bool is_new = i == 0 || sorted[i].key != sorted[i - 1].key;
    first_equal[sorted[i].index] = is_new ? sorted[i].index : first_equal[sorted[i - 1].index];
    count += is_new ? 1 : 0;
  }

  DEPUTY_TRY(call.resize(0, {count}));
  DEPUTY_TRY(call.resize(1, {size}));
  std::vector<int> places(size);
  for (int i = 0, next = 0; i < size; ++i) {
    if (first_equal[i] == i) {
      copy_value(call, i, next);
      places[i] = next++;
    }
    write_index(call, i, places[first_equal[i]]);
  }
  return {};
}

Box box_at(std::span<const float> corners, size_t index) {
  const std::span<const float> c = corners.subspan(4 * index, 4);
  return {std::min(c[0], c[2]), std::min(c[1], c[3]), std::max(c[0], c[2]), std::max(c[1], c[3])};
}

struct ScoredBox {
  float score;
  int index;
};

template <bool Soft>
Status suppress(const NonMaxSuppression<Soft>&, const Call& call) {
  const std::span<const float> corners = call.read<float>(0);
  const std::span<const float> scores = call.read<float>(1);
  const float most_overlap = call.read<float>(3)[0];
  const float least_score = call.read<float>(4)[0];
  const float sigma = Soft ? call.read<float>(5)[0] : 0;
  DEPUTY_REQUIRE(most_overlap >= 0 && most_overlap <= 1, "the overlap threshold is {}, but must be from 0 to 1",
                 most_overlap);
  DEPUTY_REQUIRE(sigma >= 0, "sigma is {}, but must not be negative", sigma);

  Workspace workspace(call);
  std::span<ScoredBox> left = workspace.take<ScoredBox>(scores.size());
  const auto drop = [&](auto unwanted) { left = {left.begin(), std::remove_if(left.begin(), left.end(), unwanted)}; };
  const auto scores_too_low = [&](const ScoredBox& c) { return !(c.score > least_score); };
  for (int i = 0; i < std::ssize(left); ++i) left[i] = {scores[i], i};
  drop(scores_too_low);

  const std::span<int32_t> picked = call.write<int32_t>();
  std::ranges::fill(picked, 0);
  if (Soft) std::ranges::fill(call.write<float>(1), 0);
  int count = 0;
  for (; count < std::ssize(picked) && !left.empty(); ++count) {
    const ScoredBox best = *std::ranges::max_element(left, {}, &ScoredBox::score);
    picked[count] = best.index;
    if (Soft) call.write<float>(1)[count] = best.score;
    for (ScoredBox& other : left) {
      const float overlap = intersection_over_union(box_at(corners, other.index), box_at(corners, best.index));
      if (sigma > 0) other.score *= std::exp(-0.5f / sigma * overlap * overlap);
      if (overlap >= most_overlap || other.index == best.index) other.score = -INFINITY;
    }
    drop(scores_too_low);
  }
  call.write<int32_t>(call.output_count() - 1)[0] = count;
  return {};
}

template <bool Soft>
Entry suppression_entry() {
  using Op = NonMaxSuppression<Soft>;
  const auto size = [](const Op&, const Operands& in) { return Workspace::size_of<ScoredBox>(in[1].shape[0]); };
  return entry<Op>({{takes<int32_t(float)>, suppress<Soft>, size}});
}

}  // namespace

Entries ranking_kernels() {
  return {
      entry<TopK>({{takes_ordered, top_k, row_size<TopK>}}),
      entry<Unique>({{.accepts = takes_ordered, .run = unique, .sizes_outputs = true}}),
      suppression_entry<false>(),
      suppression_entry<true>(),
  };
}

}  // namespace deputy::reference
