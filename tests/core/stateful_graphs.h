// Random models with all that can alias: updates, reshapes, resource variables, branches, loops and composites.
#pragma once

#include <deque>
#include <random>

#include "deputy/ops/control.h"
#include "deputy/ops/indexing.h"
#include "deputy/ops/reshape.h"
#include "deputy/ops/scatter.h"
#include "deputy/ops/slicing.h"
#include "deputy/ops/unary.h"
#include "graphs.h"

namespace deputy::test {

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}
  int below(size_t count) { return static_cast<int>(random_() % count); }
  bool one_in(int count) { return below(count) == 0; }

 private:
  std::mt19937 random_;
};

// Every subgraph takes the start of an update, then the handle of a variable, and then some matrices, and gives
// matrices. So any value can go anywhere. The main graph makes the handle itself.
class StatefulGraphs {
 public:
  static constexpr int kRows = 8, kColumns = 4, kVariables = 3;
  static constexpr size_t kBytes = sizeof(float) * kRows * kColumns;

  struct Kinds {
    bool composites = true;
    bool dynamic_shapes = true;
    bool lookups = false;  // which fail if the update starts past the last row
  };

  StatefulGraphs(Dice& dice, Kinds kinds) : dice_(dice), kinds_(kinds), graphs_(2) {}

  std::shared_ptr<const Model> build() {
    for (int v = 0; v < kVariables; ++v) assign(graphs_[1], handle(graphs_[1], v), matrix(graphs_[1]));
    Scope main{graphs_[0].input(ElementType::int32, {2})};
    for (int count = 1 + dice_.below(4); count > 0; --count) main.values.push_back(graphs_[0].input(kFloat, kShape));
    graphs_[0].add_node(ops::encode(ops::CallOnce{1}), {}, {});
    main.handle = handle(graphs_[0], 0);
    fill(graphs_[0], main, 2 + dice_.below(14), 2);
    for (int count = 1 + dice_.below(4); count > 0; --count) graphs_[0].output(any(main));
    return std::make_shared<Model>(join_graphs({graphs_.begin(), graphs_.end()}));
  }

 private:
  static constexpr ElementType kFloat = ElementType::float32;
  inline static const Shape kShape{kRows, kColumns};

  struct Scope {
    int start = 0;
    int handle = 0;
    std::vector<int32_t> values;
  };

  // Recent values are the likeliest, since only a value's last reader can overwrite it.
  int any(const Scope& scope) {
    const size_t count = scope.values.size();
    return scope.values[count - 1 - dice_.below(dice_.one_in(2) ? count : std::min<size_t>(count, 2))];
  }

  // Takes it out of the scope, more often than not.
  int consume(Scope& scope) {
    const int value = any(scope);
    if (scope.values.size() > 1 && !dice_.one_in(3)) std::erase(scope.values, value);
    return value;
  }

  int matrix(ops::Builder& b, const Shape& shape = kShape) {
    std::vector<float> values(shape.elements());
    for (float& value : values) value = static_cast<float>(dice_.below(19) - 9);
    return b.constant<float>(shape, values);
  }

  static int handle(ops::Builder& b, int variable) {
    return b.add_node(ops::encode(ops::VarHandle{"", format("v{}", variable)}), {}, {{ElementType::resource}})[0];
  }
  int any_handle(ops::Builder& b, const Scope& scope) {
    return dice_.one_in(3) ? scope.handle : handle(b, dice_.below(kVariables));
  }
  static int read(ops::Builder& b, int handle) {
    return b.add_node({.code = OpCode::read_variable}, {handle}, {{.shape = kShape}})[0];
  }
  static void assign(ops::Builder& b, int handle, int value) {
    b.add_node({.code = OpCode::assign_variable}, {handle, value}, {});
  }

  int update(ops::Builder& b, const Scope& scope, int target) {
    const int rows = 1 + dice_.below(2), columns = dice_.one_in(2) ? kColumns : 2;
    const int part = b.add(ops::Slice{}, {any(scope), b.integers({dice_.below(3), 0}), b.integers({rows, columns})});
    return b.add(ops::DynamicUpdateSlice{}, {target, b.add(ops::Add{}, {part, matrix(b, {})}), scope.start});
  }

  static int reshape_twice(ops::Builder& b, int value) {
    const int flat = b.add(ops::Reshape{}, {value, b.integers({kRows * kColumns})});
    return b.add(ops::Reshape{}, {flat, b.integers({kRows, kColumns})});
  }

  void fill(ops::Builder& b, Scope& scope, int nodes, int depth) {
    for (; nodes > 0; --nodes) {
      const std::vector<int32_t> made = add_any(b, scope, depth);
      scope.values.insert(scope.values.end(), made.begin(), made.end());
    }
  }

  std::vector<int32_t> add_any(ops::Builder& b, Scope& scope, int depth) {
    switch (dice_.below(depth > 0 ? 14 : 11)) {
      case 0:
        return {kinds_.dynamic_shapes && dice_.one_in(3) ? hide_shape(b, scope) : b.add(ops::Neg{}, {consume(scope)})};
      case 1: return {b.add(ops::Sub{}, {any(scope), any(scope)})};
      case 2: return {reshape_twice(b, consume(scope))};
      case 3: return {dice_.one_in(2) ? matrix(b) : b.add(ops::Neg{}, {matrix(b)})};
      case 4: return {read(b, any_handle(b, scope))};
      case 5: return assign(b, any_handle(b, scope), any(scope)), std::vector<int32_t>();
      case 6:
      case 7: return {update_variable(b, scope)};
      case 8: return {kinds_.lookups ? look_up(b, scope) : update(b, scope, any(scope))};
      case 9:
      case 10: return {update(b, scope, consume(scope))};
      case 11: return add_branch(b, scope, depth);
      case 12: return kinds_.composites ? add_composite(b, scope, depth) : add_branch(b, scope, depth);
      default: return add_loop(b, scope, depth);
    }
  }

  // Anything may come between the read and the assignment.
  int update_variable(ops::Builder& b, Scope& scope) {
    const int variable = any_handle(b, scope);
    const int old = read(b, variable);
    if (dice_.one_in(4)) scope.values.push_back(old);
    int value = update(b, scope, dice_.one_in(4) ? reshape_twice(b, old) : old);
    if (dice_.one_in(3)) fill(b, scope, 1, 0);
    if (dice_.one_in(4)) value = update(b, scope, value);
    assign(b, variable, value);
    return value;
  }

  // A copy whose shape is the same as ever, but is known only at run time.
  int hide_shape(ops::Builder& b, Scope& scope) {
    const int size = b.add(ops::Add{}, {b.add(ops::Sub{}, {scope.start, scope.start}), b.integers({kRows, kColumns})});
    return b.add(ops::Slice{}, {consume(scope), b.integers({0, 0}), size});
  }

  int look_up(ops::Builder& b, const Scope& scope) {
    const int row = b.add(ops::Slice{}, {scope.start, b.integers({0}), b.integers({1})});
    return b.add(ops::Add{}, {any(scope), b.add(ops::Gather{}, {any(scope), row})});
  }

  std::vector<int32_t> arguments(Scope& scope, int count) {
    std::vector<int32_t> all{scope.start, scope.handle};
    while (count-- > 0) all.push_back(consume(scope));
    return all;
  }

  Scope begin_subgraph(ops::Builder& b, int count) {
    Scope scope{b.input(ElementType::int32, {2}), b.input(ElementType::resource, {})};
    while (count-- > 0) scope.values.push_back(b.input(kFloat, kShape));
    return scope;
  }

  // Each result is its argument, or that updated, or any other value, such as a view of another argument.
  void add_results(ops::Builder& b, const Scope& inputs, int depth) {
    Scope scope = inputs;
    fill(b, scope, dice_.below(5), depth - 1);
    for (const int input : inputs.values) {
      switch (dice_.below(6)) {
        case 0: b.output(input); break;
        case 1: b.output(any(scope)); break;
        case 2: b.output(b.add(ops::Neg{}, {any(inputs)})); break;
        case 3: b.output(reshape_twice(b, any(inputs))); break;
        default: b.output(update(b, scope, input));
      }
    }
  }

  int add_function(int count, int depth) {
    const int index = static_cast<int>(graphs_.size());
    ops::Builder& b = graphs_.emplace_back();
    add_results(b, begin_subgraph(b, count), depth);
    return index;
  }

  static std::vector<ops::OutputType> matrices(int count) { return {static_cast<size_t>(count), {.shape = kShape}}; }

  std::vector<int32_t> add_branch(ops::Builder& b, Scope& scope, int depth) {
    const int count = 1 + dice_.below(3);
    const ops::If op{add_function(count, depth), add_function(count, depth)};
    const int row = b.add(ops::Slice{}, {scope.start, b.integers({0}), b.integers({1})});
    std::vector<int32_t> inputs = arguments(scope, count);
    inputs.insert(inputs.begin(), b.add(ops::Less{}, {row, b.integers({kRows / 2})}, {{ElementType::boolean}}));
    return b.add_node(ops::encode(op), inputs, matrices(count));
  }

  // Half of them are called twice.
  std::vector<int32_t> add_composite(ops::Builder& b, Scope& scope, int depth) {
    const int count = 1 + dice_.below(2);
    const Node node = ops::encode(ops::Composite{"test.function", add_function(count, depth)});
    std::vector<int32_t> results = b.add_node(node, arguments(scope, count), matrices(count));
    if (dice_.one_in(2)) return results;
    scope.values.insert(scope.values.end(), results.begin(), results.end());
    return b.add_node(node, arguments(scope, count), matrices(count));
  }

  // Its last value counts the rounds down.
  std::vector<int32_t> add_loop(ops::Builder& b, Scope& scope, int depth) {
    const int count = 1 + dice_.below(3), first = static_cast<int>(graphs_.size());
    ops::Builder& condition = graphs_.emplace_back();
    ops::Builder& body = graphs_.emplace_back();
    begin_subgraph(condition, count);
    condition.output(condition.add(ops::Greater{}, {condition.input(kFloat, {}), condition.constant<float>({}, {0})},
                                   {{ElementType::boolean}}));
    const Scope inputs = begin_subgraph(body, count);
    const int rounds = body.input(kFloat, {});
    body.output(inputs.start);
    body.output(inputs.handle);
    add_results(body, inputs, depth);
    body.output(body.add(ops::Sub{}, {rounds, body.constant<float>({}, {1})}));

    std::vector<int32_t> initial = arguments(scope, count);
    initial.push_back(b.constant<float>({}, {static_cast<float>(dice_.below(4))}));
    std::vector<ops::OutputType> types;
    for (const int tensor : initial) types.push_back(b.like(tensor));
    const std::vector<int32_t> results = b.add_node(ops::encode(ops::While{first, first + 1}), initial, types);
    return {results.begin() + 2, results.end() - 1};
  }

  Dice& dice_;
  Kinds kinds_;
  std::deque<ops::Builder> graphs_;
};

}  // namespace deputy::test
