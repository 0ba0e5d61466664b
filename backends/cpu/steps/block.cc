#include "deputy/cpu/steps/block.h"

namespace deputy::cpu {
namespace {

// A smaller tensor stays in the L2 cache anyway. The rows and the weights must, as those are read for each group.
constexpr size_t kWideTensor = 256 << 10;
constexpr size_t kLargestRing = 320 << 10;
constexpr size_t kLargestWeights = 160 << 10;
constexpr int kFewestPixels = 8 * kTileRows;  // for one matrix product

int group_for(const ops::Window& window) { return std::min(ceil_div(kFewestPixels, window.x.output), window.y.output); }
int ring_for(const ops::Window& window) { return (group_for(window) - 1) * window.y.stride + window.y.span(); }

bool can_join(const Convolution& pointwise, const Depthwise& depthwise, const Value& between) {
  const Layer& layer = pointwise.layer();
  const size_t weights = size_t{1} * layer.in_channels * layer.out_channels * (layer.in.format == Format::f32 ? 4 : 2);
  return pointwise.is_pointwise() && layer.input_scales == nullptr && depthwise.layer().input_scales == nullptr &&
         depthwise.window.x.input > 1 && between.size / depthwise.layer().batch >= kWideTensor &&
         weights <= kLargestWeights;
}

}  // namespace

bool Block::wants_expansion(const Convolution& expansion, const Depthwise& depthwise) {
  const bool reads_every_row = depthwise.window.y.stride <= depthwise.window.y.span();
  return can_join(expansion, depthwise, *expansion.output) && reads_every_row &&
         expansion.layer().out_channels == depthwise.layer().out_channels &&
         ring_for(depthwise.window) * depthwise.input_row_size() <= kLargestRing;
}

bool Block::wants_projection(const Depthwise& depthwise, const Convolution& projection) {
  return can_join(projection, depthwise, *depthwise.output) &&
         projection.layer().in_channels == depthwise.layer().out_channels;
}

Block::Block(std::unique_ptr<Convolution> expansion, std::unique_ptr<Depthwise> depthwise,
             std::unique_ptr<Convolution> projection)
    : Step({}, nullptr),
      expansion_(std::move(expansion)),
      depthwise_(std::move(depthwise)),
      projection_(std::move(projection)) {
  for (const Step* part : std::array<const Step*, 3>{expansion_.get(), depthwise_.get(), projection_.get()}) {
    if (part == nullptr) continue;
    nodes.insert(nodes.end(), part->nodes.begin(), part->nodes.end());
    inputs.insert(inputs.end(), part->inputs.begin() + (output != nullptr ? 1 : 0), part->inputs.end());
    output = part->output;
  }
}

Status Block::prepare(const Setup& setup) {
  const Setup alone{setup.kernels, setup.partition, setup.memory, 1};
  size_t staging = 0;
  DEPUTY_TRY(depthwise_->prepare(alone));
  for (Convolution* pointwise : {expansion_.get(), projection_.get()}) {
    if (pointwise == nullptr) continue;
    DEPUTY_TRY(pointwise->prepare(alone));
    staging = std::max(staging, pointwise->scratch_per_thread());
  }
  const ops::Window& window = depthwise_->window;
  group_ = group_for(window);
  ring_ = ring_for(window);
  ring_at_ = scratch_.add(expansion_ ? ring_ * depthwise_->input_row_size() + DEPUTY_BUFFER_ALIGNMENT : 0);
  filtered_at_ = scratch_.add(projection_ ? group_ * depthwise_->output_row_size() + DEPUTY_BUFFER_ALIGNMENT : 0);
  staging_at_ = scratch_.add(staging);

  // Each band expands again the rows that it shares with the one above, so bands are long.
  const int shared = expansion_ ? window.y.span() - window.y.stride : 0;
  const int per_thread = std::clamp(window.y.input / (setup.threads * std::max(16 * shared, 4)), 1, 4);
  if (setup.threads > 1)
    bands_ = std::min(ceil_div(setup.threads * per_thread, depthwise_->layer().batch), window.y.output);
  return {};
}

void Block::run_rows(const Kernels& kernels, int image, Share rows, std::byte* scratch) const {
  const ops::Slide &y = depthwise_->window.y, &x = depthwise_->window.x;
  const size_t in_row = depthwise_->input_row_size(), out_row = depthwise_->output_row_size();
  const ptrdiff_t first_in = ptrdiff_t{image} * y.input, first_out = ptrdiff_t{image} * y.output;
  const Depthwise::Rows source = expansion_ ? Depthwise::Rows{scratch + ring_at_, ring_}
                                            : Depthwise::Rows{inputs[0]->data + first_in * in_row, y.input};
  int expanded = std::max(y.at(rows.begin, 0), 0);  // the first row that is not yet
  for (int row = rows.begin; row < rows.end; row += group_) {
    const int count = std::min(group_, rows.end - row);
    const int needed = expansion_ ? std::min(y.at(row + count - 1, y.taps - 1) + 1, y.input) : 0;
    while (expanded < needed) {
      const int run = std::min(needed - expanded, ring_ - expanded % ring_);
      const ptrdiff_t pixel = (first_in + expanded) * x.input;
      expansion_->run_pixels(kernels, inputs[0]->data + pixel * expansion_->input_pixel_size(), pixel, run * x.input,
                             scratch + ring_at_ + expanded % ring_ * in_row, scratch + staging_at_);
      expanded += run;
    }
    std::byte* filtered = projection_ ? scratch + filtered_at_ : output->data + (first_out + row) * out_row;
    for (int r = 0; r < count; ++r)
      depthwise_->run_row(source, image, row + r, Share(x.output, 1, 0), filtered + r * out_row);
    if (!projection_) continue;
    const ptrdiff_t pixel = (first_out + row) * x.output;
    projection_->run_pixels(kernels, filtered, pixel, count * x.output,
                            output->data + pixel * projection_->output_pixel_size(), scratch + staging_at_);
  }
}

void Block::run(const Workspace& workspace) const {
  workspace.pool.parallel_for(depthwise_->layer().batch * bands_, [&](int task, int thread) {
    run_rows(workspace.kernels, task / bands_, Share(depthwise_->window.y.output, bands_, task % bands_),
             workspace.scratch_of(thread));
  });
}

}  // namespace deputy::cpu
