// Parts of well-known networks. Their weights do not depend on the batch, nor on an image's size.
#pragma once

#include "deputy/cases/layers.h"

namespace deputy::cases {

// Of images.
int inverted_residual(CaseBuilder& g, int x);
int squeeze_excite(CaseBuilder& g, int x);
int inception(CaseBuilder& g, int x);
int classifier(CaseBuilder& g, int x);

// Of [batch, token, feature].
int layer_norm(CaseBuilder& g, int x);
int attention(CaseBuilder& g, int x);

}  // namespace deputy::cases
