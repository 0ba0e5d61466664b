// Operators that turn text and identifiers into a model's features.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// Inputs: the int32 keys to look up; the table's keys, in rising order; its rows. Outputs: the rows found, with zeros
// or an empty string for a missing one; a uint8 for each that is 1 if it was found.
struct HashtableLookup {
  static constexpr Identity id{OpCode::hashtable_lookup};
  static constexpr Arity arity{.inputs = 3, .outputs = 2};
  static constexpr Traits traits = kOnePass;

  Result<Shapes> infer(const Operands& in) const;
};

// Locality-sensitive hashing. Inputs: float32 seeds [function, bit]; rows of any type; a float32 weight for each row. A
// bit says whether the weighted sum of the rows' seeded fingerprints is positive.
struct LshProjection {
  static constexpr Identity id{OpCode::lsh_projection, "LSHProjectionOptions"};
  static constexpr Arity arity{.inputs = 2, .optional_inputs = 1};
  static constexpr Traits traits = kOnePass;

  enum class Type {
    unknown,
    sparse,  // an int32 for each function: its number, followed by its bits
    dense,   // an int32 for each bit
  };

  Type type = Type::unknown;

  static constexpr auto fields = std::tuple{Field{"type", &LshProjection::type}};

  Result<Shapes> infer(const Operands& in) const;
};

// Every way to pick `ngram_size` words of the first string, in order, with at most `max_skip_size` words between two of
// them.
struct SkipGram {
  static constexpr Identity id{OpCode::skip_gram, "SkipGramOptions"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  int ngram_size = 0;
  int max_skip_size = 0;
  bool include_all_ngrams = false;  // the shorter ones too

  static constexpr auto fields = std::tuple{
      Field{"ngram_size", &SkipGram::ngram_size},
      Field{"max_skip_size", &SkipGram::max_skip_size},
      Field{"include_all_ngrams", &SkipGram::include_all_ngrams},
  };

  Result<Shapes> infer(const Operands& in) const;
};

Definitions features_definitions();

}  // namespace deputy::ops
