#include "deputy/cases/catalog.h"

namespace deputy::cases {
namespace {

using enum ElementType;

const Values kReal = Values::plain(float32, -1, 1);

// From `-reach` to `reach`, in the type of another scheme.
Values in_scheme(CaseBuilder& g, const Scheme& scheme, double reach) {
  return CaseBuilder(scheme, g.random().next()).settle(Values::within(reach));
}

Values per_channel(CaseBuilder& g, const Shape& shape, int axis) {
  Values values = Values::plain(int8, -127, 127);
  values.quantization.axis = axis;
  for (int c = 0; c < shape[axis]; ++c) {
    values.quantization.scales.push_back(static_cast<float>(g.random().real(1, 3) / 127));
    values.quantization.zero_points.push_back(0);
  }
  return values;
}

void add_scalings(std::vector<Case>& all) {
  const Subject quantize(all, "QUANTIZE", kQuantized);
  const Subject dequantize(all, "DEQUANTIZE", kQuantized);
  const auto add = [&](const std::string& variant, const Shape& shape, const Values& values) {
    quantize.add(variant,
                 [=](CaseBuilder& g) { convert(g, g.input(shape, kReal.between(values.low, values.high)), values); });
    dequantize.add(variant, [=](CaseBuilder& g) { convert(g, g.input(shape, values), kReal); });
  };
  for (int rank = 0; rank <= 6; ++rank) add(format("rank/{}", rank), shape_of_rank(rank), {});
  for (const int size : {1, 3, 8, 17, 33}) add(format("channels/{}", size), {1, 3, 5, size}, {});
  add("zero_point/lowest", {7, 9}, {0, 6});
  add("zero_point/highest", {7, 9}, {-6, 0});
  add("large", {7, 9}, Values::within(3e5));
  quantize.add("saturating", [](CaseBuilder& g) { convert(g, g.input({7, 9}, kReal.between(-2, 2)), {}); });

  const std::pair<Scheme, Schemes> changes[] = {
      {kInt8, kQuantized}, {kUint8, {kInt8, kUint8}}, {kInt16x8, {kInt8, kInt16x8}}};
  for (const auto& [scheme, sources] : changes) {
    for (const double ratio : {0.5, 1.0, 3.0}) {
      quantize.only(sources).add(format("to_{}/range/{}", scheme.name, ratio), [to = scheme, ratio](CaseBuilder& g) {
        const int x = g.input({3, 37});
        convert(g, x, in_scheme(g, to, ratio));
      });
    }
  }
  const Shape shape{3, 4, 5};
  for (const int axis : {0, 1, 2}) {
    quantize.only({kInt8}).add(format("per_channel/axis/{}", axis), [=](CaseBuilder& g) {
      const int x = g.input(shape, kReal);
      convert(g, x, per_channel(g, shape, axis));
    });
    dequantize.only({kInt8}).add(format("per_channel/axis/{}", axis), [=](CaseBuilder& g) {
      convert(g, g.at_run_time(g.stored_constant(shape, per_channel(g, shape, axis))), kReal);
    });
  }
}

void add_casts(std::vector<Case>& all) {
  const Scheme schemes[] = {kFloat32, kInt32, kInt64, kInt8, kUint8, kBool};
  for (const Scheme& from : schemes) {
    for (const Scheme& to : schemes) {
      if (from.data == to.data) continue;
      // Within both types, as what a cast does beyond them is open.
      const bool has_sign = from.data != uint8 && to.data != uint8;
      Values values = Values::plain(from.data, has_sign ? -100 : 0, 100);
      if (from.data == boolean) values = values.between(0, 1);
      if (to.data == boolean) values.levels = 3;
      for (const int rank : {1, 4}) {
        Subject(all, "CAST", {from}).add(format("to_{}/rank/{}", to.name, rank), [=](CaseBuilder& g) {
          g.add({.code = OpCode::cast}, {g.input(shape_of_rank(rank), values)}, Values::plain(to.data));
        });
      }
    }
  }
}

}  // namespace

void add_conversions(std::vector<Case>& all) {
  add_scalings(all);
  add_casts(all);
}

}  // namespace deputy::cases
