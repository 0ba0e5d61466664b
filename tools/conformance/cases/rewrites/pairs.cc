// Each common operator after each other one, since a compiler may fuse or swap any two.
#include "deputy/cases/operators.h"

namespace deputy::cases {
namespace {

// A fusion must keep the tensor between two nodes for whatever else needs it.
enum class Need { nothing, output, earlier_reader, later_reader, rejoined };

void build_pair(CaseBuilder& g, const ImageOperator& first, const ImageOperator& second, Need need) {
  const bool has_relu6 = first.code == OpCode::relu6 || second.code == OpCode::relu6;
  const int between = first.apply(g, g.input({1, 4, 5, 5}, Values::within(has_relu6 ? 9 : 2.5)));
  // Every backend takes an ADD, so this reader is in the same partition.
  const auto read = [&] {
    binary(g, OpCode::add, between, g.input(g.shape(between), Values::within(g.like(between).typical())));
  };
  if (need == Need::earlier_reader) read();
  const int result = second.apply(g, between);
  if (need == Need::later_reader) read();
  if (need == Need::output) g.output(between);
  if (need == Need::rejoined) binary(g, OpCode::add, between, result);
}

bool is_elementwise(OpCode code) {
  using enum OpCode;
  return code == add || code == mul || code == relu || code == relu6 || code == leaky_relu || code == logistic;
}

}  // namespace

void add_operator_pairs(std::vector<Case>& all) {
  const std::vector<ImageOperator> operators = image_operators();
  for (const ImageOperator& first : operators) {
    for (const ImageOperator& second : operators) {
      const Subject subject = Subject(all, "pattern/pair", first.schemes).only(second.schemes);
      const std::string name = first.name + "/" + second.name;
      const auto both = std::make_shared<std::array<ImageOperator, 2>>(std::array{first, second});
      const auto recipe = [&](Need need) {
        return [both, need](CaseBuilder& g) { build_pair(g, (*both)[0], (*both)[1], need); };
      };
      subject.add_sparingly(name + "/alone", recipe(Need::nothing));
      const Subject usual = subject.only(kFloatAndInt8);
      usual.add(name + "/also_an_output", recipe(Need::output));
      usual.add(name + "/read_twice", recipe(choice_for(name, 2) == 0 ? Need::earlier_reader : Need::later_reader));
      if (is_elementwise(second.code)) usual.add(name + "/rejoined", recipe(Need::rejoined));
    }
  }
}

}  // namespace deputy::cases
