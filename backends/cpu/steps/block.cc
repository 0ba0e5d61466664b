#include "deputy/cpu/steps/block.h"

namespace deputy::cpu {
namespace {

// A smaller tensor stays in the L2 cache anyway. The rows and the weights must, as those are read for each group.
constexpr size_t kWideTensor = 256 << 10;
constexpr size_t kLargestRing = 320 << 10;
constexpr size_t kRingForPairs = 160 << 10;
constexpr size_t kLargestWeights = 160 << 10;
constexpr int kFewestPixels = 8 * kTileRows;  // for one matrix product

int ring_for(const ops::Window& window, int group) { return (group - 1) * window.y.stride + window.y.span(); }

// Whole pairs of rows, if there is room for them.
int group_for(const Depthwise& depthwise) {
  const ops::Window& window = depthwise.window;
  const int least = std::min(ceil_div(kFewestPixels, window.x.output), window.y.output);
  const int pairs = std::min(round_up(least, Depthwise::paired_band(window)), window.y.output);
  return ring_for(window, pairs) * depthwise.input_row_size() <= kRingForPairs ? pairs : least;
}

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
         ring_for(depthwise.window, group_for(depthwise)) * depthwise.input_row_size() <= kLargestRing;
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
    inputs.insert(inputs.end(), part->inputs.begin() + (output != nullptr ? 1 : 0), part->inputs.end());
    output = part->output;
  }
}

Status Block::prepare(const Setup& setup) {
  const Setup alone{setup.kernels, setup.partition, setup.memory, 1, setup.borrowed};
  size_t staging = 0;
  DEPUTY_TRY(depthwise_->prepare(alone));
  for (Convolution* pointwise : {expansion_.get(), projection_.get()}) {
    if (pointwise == nullptr) continue;
    DEPUTY_TRY(pointwise->prepare(alone));
    staging = std::max(staging, pointwise->scratch_per_thread());
  }
  const ops::Window& window = depthwise_->window;
  group_ = group_for(*depthwise_);
  ring_ = ring_for(window, group_);
  ring_at_ = scratch_.add(expansion_ ? ring_ * depthwise_->input_row_size() + DEPUTY_BUFFER_ALIGNMENT : 0);
  filtered_at_ = scratch_.add(projection_ ? group_ * depthwise_->output_row_size() + DEPUTY_BUFFER_ALIGNMENT : 0);
  staging_at_ = scratch_.add(staging);
  bands_ = std::min(ceil_div(setup.threads, depthwise_->layer().batch), window.y.output);
  return {};
}

// These rows are counted through the batch.
void Block::expand(const Kernels& kernels, int first, int end, std::byte* scratch) const {
  const ops::Slide &y = depthwise_->window.y, &x = depthwise_->window.x;
  while (first < end) {
    const int slot = first % y.input % ring_, run = std::min(end - first, ring_ - slot);
    const ptrdiff_t pixel = ptrdiff_t{first} * x.input;
    expansion_->run_pixels(kernels, inputs[0]->data + pixel * expansion_->input_pixel_size(), pixel, run * x.input,
                           scratch + ring_at_ + slot * depthwise_->input_row_size(), scratch + staging_at_);
    first += run;
  }
}

void Block::run_group(const Workspace& workspace, int image, IndexRange rows, int thread) const {
  const ops::Slide &y = depthwise_->window.y, &x = depthwise_->window.x;
  std::byte* const scratch = workspace.scratch_of(thread);
  const int top = image * y.input;
  Depthwise::Rows source{inputs[0]->data + top * depthwise_->input_row_size(), y.input};
  if (expansion_) {  // the ring has some of the rows if this thread has just made a neighbouring group
    const int first = top + std::clamp(y.at(rows.begin, 0), 0, y.input);
    const int end = top + std::clamp(y.at(rows.end - 1, y.taps - 1) + 1, 0, y.input);
    const IndexRange kept = workspace.exchange_contents(thread, this, IndexRange::from(first, end - first, end));
    expand(workspace.kernels, first, std::min(end, kept.begin), scratch);
    expand(workspace.kernels, std::max(first, kept.end), end, scratch);
    source = {scratch + ring_at_, ring_};
  }
  const ptrdiff_t row = ptrdiff_t{image} * y.output + rows.begin, pixel = row * x.output;
  std::byte* filtered = projection_ ? scratch + filtered_at_ : output->data + row * depthwise_->output_row_size();
  depthwise_->run_rows(source, image, rows, IndexRange(x.output, 1, 0), filtered);
  if (!projection_) return;
  projection_->run_pixels(workspace.kernels, filtered, pixel, rows.size() * x.output,
                          output->data + pixel * projection_->output_pixel_size(), scratch + staging_at_);
}

void Block::run(const Workspace& workspace) const {
  const int height = depthwise_->window.y.output, groups = ceil_div(ceil_div(height, bands_), group_);
  workspace.pool.parallel_for(depthwise_->layer().batch * bands_ * groups, [&, height, groups](int task, int thread) {
    const int band = task / groups;
    const IndexRange rows(height, bands_, band % bands_);
    const IndexRange group = IndexRange::from(rows.begin + task % groups * group_, group_, rows.end);
    if (group.size() > 0) run_group(workspace, band / bands_, group, thread);
  });
}

}  // namespace deputy::cpu
