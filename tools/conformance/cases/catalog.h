// The list of cases, and what the families that fill it share. A case is a name and a recipe:
//
//   Subject(all, "RELU", kCommon).add("rank/2", [](CaseBuilder& g) { unary(g, OpCode::relu, g.input({5, 7})); });
//
// The name seeds the builder, so a new case changes no other. A recipe that is to mean something else gets a new name.
#pragma once

#include "deputy/cases/layers.h"

namespace deputy::cases {

using Recipe = std::function<void(CaseBuilder&)>;
using Schemes = std::vector<Scheme>;

inline const Schemes kFloatOnly{kFloat32};
inline const Schemes kFloatAndInt8{kFloat32, kInt8};
inline const Schemes kCommon{kFloat32, kInt8, kUint8};
inline const Schemes kActivations{kFloat32, kInt8, kUint8, kInt16x8};
inline const Schemes kNumbers{kFloat32, kInt8, kUint8, kInt16x8, kInt32};
inline const Schemes kQuantized{kInt8, kUint8, kInt16x8};
inline const Schemes kWeighted{kFloat32, kHalfWeights, kDynamic8, kInt8, kInt8x4, kUint8, kInt16x8};

// Below, at and above the widths of vectors and tiles.
inline constexpr std::array kAwkwardSizes{1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 65};
inline constexpr std::array kClamps{Activation::relu, Activation::relu_n1_to_1, Activation::relu6};
inline constexpr std::array kPaddings{Padding::same, Padding::valid};
Shape shape_of_rank(int rank);  // up to 6; neighbouring dimensions differ

// The cases of one subject. It adds to a list that must outlive it.
class Subject {
 public:
  Subject(std::vector<Case>& all, std::string_view name, Schemes schemes)
      : all_(&all), name_(name), schemes_(std::move(schemes)) {}

  Subject only(const Schemes& wanted) const;  // of those that it has
  Subject also(const Schemes& more) const;
  const Schemes& schemes() const { return schemes_; }

  // A case for each scheme.
  void add(const std::string& variant, const Recipe& recipe, int invokes = 2, Life life = Life::once) const;
  // For families with many variants: a case in float32 and int8, and in each other scheme for one variant in four.
  void add_sparingly(const std::string& variant, const Recipe& recipe) const;
  void add_made(const std::string& variant, const std::function<Sample(CaseBuilder blank)>& make, Life life) const;

 private:
  std::vector<Case>* all_;
  std::string name_;
  Schemes schemes_;
};

// Picks one of `count` choices, always the same for a name.
int choice_for(std::string_view name, int count);

// Parts of names.
std::string label(const Shape& shape);  // "2x3", "scalar"
std::string label(const List& list);    // "0_-1", "none"
std::string label(Pair pair);
std::string label(Activation activation);
std::string label(Padding padding);

// Variants of the weights that all layers have. `add` gets the layer and its input's values.
using AddLayer = std::function<void(const Subject&, const std::string& variant, const Layer&, const Values&)>;
void vary_weights(const Subject& subject, const Layer& base, const AddLayer& add);
void vary_extremes(const Subject& subject, const std::string& suffix, const Layer& base, const AddLayer& add);

void add_binary(std::vector<Case>& all);
void add_broadcast_pairings(std::vector<Case>& all);
void add_conversions(std::vector<Case>& all);
void add_convolutions(std::vector<Case>& all);
void add_far_values(std::vector<Case>& all);
void add_indexing(std::vector<Case>& all);
void add_life(std::vector<Case>& all);
void add_matmuls(std::vector<Case>& all);
void add_movement(std::vector<Case>& all);
void add_patterns(std::vector<Case>& all);
void add_pooling(std::vector<Case>& all);
void add_recurrent(std::vector<Case>& all);
void add_reductions(std::vector<Case>& all);
void add_thin_shapes(std::vector<Case>& all);
void add_unary(std::vector<Case>& all);

// The cases for the rewrites of a graph compiler. Their names start with "pattern/".
void add_constant_rewrites(std::vector<Case>& all);
void add_merges(std::vector<Case>& all);
void add_operator_pairs(std::vector<Case>& all);
void add_placements(std::vector<Case>& all);
void add_twins(std::vector<Case>& all);

// The cases at real sizes, which take nearly all of a run's time. Their names start with "large/".
Subject large(std::vector<Case>& all, std::string_view name, Schemes schemes);
void add_large_audio(std::vector<Case>& all);
void add_large_dimensions(std::vector<Case>& all);
void add_large_partitions(std::vector<Case>& all);
void add_large_recurrent(std::vector<Case>& all);
void add_large_sums(std::vector<Case>& all);
void add_large_transformers(std::vector<Case>& all);
void add_large_vision(std::vector<Case>& all);

}  // namespace deputy::cases
