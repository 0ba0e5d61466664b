// Layers whose signal lasts through a whole network. Each is scaled as if a batch normalization had been folded into
// it: its bias cancels its input's mean, and its weights bring the input's deviation to a known one.
#pragma once

#include "deputy/cases/catalog.h"

namespace deputy::cases {

// A tensor, with the statistics that each of its channels is expected to have.
struct Feature {
  int tensor;
  double mean = 0;
  double deviation = 1;
};

class Network {
 public:
  explicit Network(CaseBuilder& builder) : g(builder) {}

  int channels(const Feature& x) const { return g.shape(x.tensor).back(); }

  Feature input(const Shape& shape);
  Feature conv(const Feature& x, int channels, const Stencil& stencil, Activation activation = Activation::none,
               const std::optional<Values>& result = {});
  Feature pointwise(const Feature& x, int channels, Activation activation = Activation::none);
  Feature depthwise(const Feature& x, const Stencil& stencil, Activation activation = Activation::none);
  Feature upconv(const Feature& x, int channels, const Values& result);  // doubles the image, and has a RELU
  Feature dense(const Feature& x, int units, Activation activation = Activation::none, double deviation = 1);

  Feature add(const Feature& a, const Feature& b, Activation activation = Activation::none);
  Feature multiply(const Feature& a, const Feature& b);
  Feature sigmoid(const Feature& x);
  Feature swish(const Feature& x);
  Feature rectify(OpCode code, const Feature& x);  // GELU or HARD_SWISH
  Feature max_pool(const Feature& x, const Stencil& stencil);
  Feature global_pool(const Feature& x, OpCode code);  // AVERAGE_POOL_2D or MEAN
  Feature layer_norm(const Feature& x);

  Feature reshape(const Feature& x, const List& shape);
  Feature transpose(const Feature& x, const List& order);

  CaseBuilder& g;

 private:
  // `terms` weights make one channel. In a depthwise filter the channels are interleaved.
  Layer normalized(const Feature& x, Layer layer, int terms, bool is_interleaved, Feature& result,
                   double deviation = 1);
};

// A case's recipe that builds a network.
Recipe recipe_of(std::function<void(Network&)> build);

// A range that holds nearly all of a normal distribution.
Values range_of(double mean, double deviation);

}  // namespace deputy::cases
