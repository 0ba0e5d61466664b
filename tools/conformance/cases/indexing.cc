// Operators that read or produce indices.
#include "deputy/ops/indexing.h"

#include "deputy/cases/catalog.h"
#include "deputy/ops/generation.h"
#include "deputy/ops/ranking.h"
#include "deputy/ops/reduction.h"
#include "deputy/ops/scatter.h"

namespace deputy::cases {
namespace {

using enum ElementType;

Values indices_below(int size, ElementType type = int32) { return Values::plain(type, 0, size - 1); }

void add_gathers(std::vector<Case>& all) {
  const Subject gather(all, "GATHER", kNumbers);
  const Shape shape{4, 5, 6};
  for (const int axis : {0, 1, 2, -1}) {
    const Values places = indices_below(shape[(axis + 3) % 3]);
    const Node node = encode(ops::Gather{axis});
    for (const Shape& listed : {Shape{}, Shape{7}, Shape{2, 3}}) {
      const std::string variant = format("axis/{}/indices/{}", axis, label(listed));
      gather.add(variant, [=](CaseBuilder& g) { g.move(node, {g.input(shape), g.input(listed, places)}); });
      gather.only({kFloat32, kInt8}).add(variant + "/constant", [=](CaseBuilder& g) {
        g.move(node, {g.input(shape), g.constant(listed, places)});
      });
    }
  }
  gather.add("batch_dims", [=](CaseBuilder& g) {
    g.move(encode(ops::Gather{2, 1}), {g.input(shape), g.input({4, 3}, indices_below(6))});
  });
  gather.add("constant_table/int64_indices", [](CaseBuilder& g) {
    g.move(encode(ops::Gather{}), {g.constant({20, 9}), g.input({2, 4}, indices_below(20, int64))});
  });
  for (const int depth : {1, 2, 3}) {
    Subject(all, "GATHER_ND", kNumbers).add(format("depth/{}", depth), [=](CaseBuilder& g) {
      g.move(encode(ops::GatherNd{}), {g.input(shape), g.input({3, 4, depth}, indices_below(4))});
    });
  }
  for (const int width : {1, 8, 17}) {
    Subject(all, "EMBEDDING_LOOKUP", kFloatOnly).add(format("width/{}", width), [=](CaseBuilder& g) {
      g.add({.code = OpCode::embedding_lookup}, {g.input({9}, indices_below(12)), g.constant({12, width})}, {});
    });
    Subject(all, "EMBEDDING_LOOKUP", {kDynamic8}).add(format("width/{}", width), [=](CaseBuilder& g) {
      const Values stored{
          .low = -127, .high = 127, .type = int8, .quantization = Quantization::per_tensor(1.f / 128, 0)};
      g.add({.code = OpCode::embedding_lookup},
            {g.input({9}, indices_below(12)), g.stored_constant({12, width}, stored)}, {});
    });
  }
}

void add_writes(std::vector<Case>& all) {
  for (const int axis : {0, 1, -1}) {
    Subject(all, "ONE_HOT", {kFloat32, kInt32}).add(format("axis/{}", axis), [=](CaseBuilder& g) {
      const List inputs{g.input({3, 4}, indices_below(3)), g.integers({3}, {}), g.constant({}, {1, 2}),
                        g.constant({}, {-2, -1})};
      g.add(encode(ops::OneHot{axis}), inputs, {});
    });
  }
  for (const Shape& part : {Shape{4, 1, 6}, Shape{2, 3, 4}}) {
    Subject(all, "DYNAMIC_UPDATE_SLICE", {kFloat32, kInt8, kInt32}).add("update/" + label(part), [=](CaseBuilder& g) {
      const int x = g.input({4, 5, 6});
      g.move(encode(ops::DynamicUpdateSlice{}), {x, g.input(part, g.like(x)), g.input({3}, indices_below(4))});
    });
  }
  Subject(all, "SCATTER_ND", {kFloat32, kInt32}).add("rows", [](CaseBuilder& g) {
    g.add(encode(ops::ScatterNd{}), {g.input({9, 1}, indices_below(5)), g.input({9, 7}), g.integers({5, 7})}, {});
  });
}

// Graphs that tempt a backend to write over a value, next to those where it must not.
void add_update_chains(std::vector<Case>& all) {
  const Subject update(all, "DYNAMIC_UPDATE_SLICE", {kFloat32, kInt8, kInt32});
  const Subject chain(all, "pattern/update", {kFloat32, kInt8, kInt32});
  const Shape shape{4, 5, 6};
  const auto put = [](CaseBuilder& g, int x, const Values& starts = indices_below(4)) {
    return g.move(encode(ops::DynamicUpdateSlice{}), {x, g.input({2, 1, 3}, g.like(x)), g.input({3}, starts)});
  };
  const auto reverse = [](CaseBuilder& g, int x) { return g.move({.code = OpCode::reverse_v2}, {x, g.integers({1})}); };
  for (const ElementType type : {int32, int64}) {
    update.add(format("start_outside/{}", type),
               [=](CaseBuilder& g) { put(g, g.input(shape), Values::plain(type, -9, 9)); });
  }
  update.add("constant_target", [=](CaseBuilder& g) { put(g, g.constant(shape)); });
  for (const bool is_computed : {false, true}) {
    const std::string kind = is_computed ? "computed_target" : "input_target";
    const auto target = [=](CaseBuilder& g) { return is_computed ? reverse(g, g.input(shape)) : g.input(shape); };
    chain.add(kind + "/twice", [=](CaseBuilder& g) { put(g, put(g, target(g))); });
    chain.add(kind + "/twice/both_outputs", [=](CaseBuilder& g) { put(g, g.output(put(g, target(g)))); });
    chain.add(kind + "/result_read", [=](CaseBuilder& g) { reverse(g, put(g, target(g))); });
    chain.add(kind + "/old_value_read", [=](CaseBuilder& g) {
      const int x = target(g);
      put(g, x);
      reverse(g, x);
    });
  }
}

void add_ranking(std::vector<Case>& all) {
  const Schemes schemes{kFloat32, kInt8, kUint8, kInt32};
  const Values distinct{-20, 20, Draw::distinct};  // 8 bits keep up to 200 apart
  for (const bool largest : {true, false}) {
    const auto add = [&](const std::string& variant, const Shape& shape, int axis, ElementType type) {
      const Node node = largest ? encode(ops::ArgMax{type}) : encode(ops::ArgMin{type});
      Subject(all, node.op_name(), schemes).add(variant, [=](CaseBuilder& g) {
        g.add(node, {g.input(shape, distinct), g.integers({axis})}, Values::plain(type));
      });
    };
    for (const int rank : {1, 3, 4}) {
      for (int axis = -1; axis < rank; ++axis) {
        add(format("rank/{}/axis/{}", rank, axis), shape_of_rank(rank), axis, int32);
      }
    }
    for (const int size : {16, 17, 33}) add(format("int64/classes/{}", size), {5, size}, 1, int64);
  }
  for (const Shape& shape : {Shape{65}, Shape{5, 17}, Shape{2, 3, 8}}) {
    for (const int k : {1, 3, 8}) {
      Subject(all, "TOPK_V2", schemes).add(format("k/{}/of/{}", k, label(shape)), [=](CaseBuilder& g) {
        const int x = g.input(shape, distinct);
        g.add_node(encode(ops::TopK{}), {x, g.integers({k}, {})}, {g.like(x), Values::plain(int32)});
      });
    }
  }
}

}  // namespace

void add_indexing(std::vector<Case>& all) {
  add_gathers(all);
  add_writes(all);
  add_update_chains(all);
  add_ranking(all);
}

}  // namespace deputy::cases
