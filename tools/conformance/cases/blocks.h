// Parts of well-known networks. Their weights do not depend on the batch, nor on an image's size.
#pragma once

#include "deputy/cases/layers.h"

namespace deputy::cases {

// Of images.
int inverted_residual(Sketch& g, int x);
int squeeze_excite(Sketch& g, int x);
int inception(Sketch& g, int x);
int classifier(Sketch& g, int x);

// Of [batch, token, feature].
int layer_norm(Sketch& g, int x);
int attention(Sketch& g, int x);

}  // namespace deputy::cases
