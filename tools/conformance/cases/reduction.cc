// Reductions, and functions of whole rows.
#include "deputy/ops/reduction.h"

#include "deputy/cases/catalog.h"
#include "deputy/ops/normalization.h"

namespace deputy::cases {
namespace {

void add_reduction(const Subject& subject, OpCode code, const Values& values = {}) {
  const auto add = [code](const Subject& some, const std::string& variant, const Shape& shape, const List& axes,
                          bool keep_dims, const Values& drawn) {
    some.add(variant, [=](CaseBuilder& g) { reduce(g, code, g.input(shape, drawn), axes, keep_dims); });
  };
  const std::pair<int, List> choices[] = {
      {1, {0}}, {2, {0}}, {2, {1}},    {3, {1}},     {3, {-1}},      {3, {0, 2}},       {4, {0}},    {4, {1}},
      {4, {2}}, {4, {3}}, {4, {1, 2}}, {4, {2, -3}}, {4, {1, 1, 3}}, {4, {0, 1, 2, 3}}, {5, {1, 3}}, {6, {0, 4}}};
  for (const auto& [rank, axes] : choices) {
    const std::string variant = format("rank/{}/axes/{}", rank, label(axes));
    add(subject, variant, shape_of_rank(rank), axes, false, values);
    if (rank <= 4) add(subject, variant + "/keep_dims", shape_of_rank(rank), axes, true, values);
  }
  if (code != OpCode::mean && code != OpCode::sum) return;
  for (const int size : {1, 3, 8, 17, 33}) {
    add(subject, format("pixels/channels/{}", size), {2, 3, 4, size}, {1, 2}, true, values);
    add(subject, format("row/{}", size), {9, size}, {1}, true, values);
  }
  // Sums that leave 16 bits, and float16.
  add(subject.only(kCommon), "extreme/17x17", {1, 17, 17, 9}, {1, 2}, false, {0, 1e3, Draw::mostly_high});
}

using RowFunction = std::function<void(CaseBuilder&, int x)>;

void add_rows(const Subject& subject, const RowFunction& apply) {
  const auto add = [&](const Subject& some, const std::string& variant, const Shape& shape, const Values& values) {
    some.add(variant, [=](CaseBuilder& g) { apply(g, g.input(shape, values)); });
  };
  for (int rank = 1; rank <= 4; ++rank) add(subject, format("rank/{}", rank), shape_of_rank(rank), Values::within(3));
  for (const int size : kAwkwardSizes) {
    if (size > 1) add(subject, format("row/{}", size), {5, size}, Values::within(3));
  }
  add(subject.only(kFloatOnly), "row/1001", {2, 1001}, Values::within(8));
  // The exponentials and the sum of squares overflow unless they are taken with care.
  add(subject.only(kFloatOnly), "large", {5, 9}, {100, 105});
}

}  // namespace

void add_reductions(std::vector<Case>& all) {
  using enum OpCode;
  const auto subject = [&](OpCode code, const Schemes& schemes) { return Subject(all, to_string(code), schemes); };
  add_reduction(subject(mean, kActivations), mean);
  add_reduction(subject(sum, {kFloat32, kInt8, kInt32}), sum);
  add_reduction(subject(reduce_max, kCommon), reduce_max, {-4, 1});
  add_reduction(subject(reduce_min, {kFloat32, kInt8}), reduce_min, {-1, 4});
  add_reduction(subject(reduce_prod, kFloatOnly), reduce_prod, {0.7, 1.3});
  for (const int axis : {0, 1, -1}) {
    for (const OpCode code : {reduce_all, reduce_any}) {
      subject(code, {kBool}).add(format("axis/{}", axis), [=](CaseBuilder& g) {
        const Draw draw = code == reduce_all ? Draw::mostly_high : Draw::mostly_low;
        reduce(g, code, g.input({7, 8, 9}, {.draw = draw}), {axis}, false);
      });
    }
    for (const bool exclusive : {false, true}) {
      for (const bool reverse : {false, true}) {
        subject(cumsum, {kFloat32, kInt32})
            .add(format("axis/{}{}{}", axis, exclusive ? "/exclusive" : "", reverse ? "/reverse" : ""),
                 [=](CaseBuilder& g) {
                   g.move(encode(ops::Cumsum{exclusive, reverse}), {g.input({3, 4, 5}), g.integers({axis}, {})});
                 });
      }
    }
  }

  add_rows({all, "SOFTMAX", kActivations}, [](CaseBuilder& g, int x) { cases::softmax(g, x); });
  for (const float beta : {0.25f, 2.f}) {
    Subject(all, "SOFTMAX", kActivations).add(format("beta/{}", beta), [=](CaseBuilder& g) {
      cases::softmax(g, g.input({5, 9}, Values::within(2)), beta);
    });
  }
  add_rows(subject(log_softmax, kCommon),
           [](CaseBuilder& g, int x) { g.add({.code = log_softmax}, {x}, g.spanning(-255 / 16.0, 1 / 16.0)); });
  add_rows(subject(l2_normalization, kCommon),
           [](CaseBuilder& g, int x) { g.add(encode(ops::L2Normalization{}), {x}, g.spanning(-1, 1)); });
  for (const int radius : {0, 2, 20}) {
    for (const float beta : {0.5f, 0.75f}) {
      subject(local_response_normalization, kFloatOnly)
          .add(format("radius/{}/beta/{}", radius, beta), [=](CaseBuilder& g) {
            g.move(encode(ops::LocalResponseNormalization{radius, 1.5f, 0.3f, beta}),
                   {g.input({1, 2, 3, 13}, {-3, 3})});
          });
    }
  }
}

}  // namespace deputy::cases
