#pragma once

#include "deputy/cpu/steps/convolution.h"

namespace deputy::cpu {

// A dense 3 x 3 convolution with a stride of 1, in the fewer products of kernels/winograd.h.
//
// A task takes a block of tiles: it transforms their patches, does a matrix product for each plane, and transforms the
// products back into tiles.
//
// A tile whose patch has an outlier is computed directly instead. That depends on its patch alone, and so not on how
// the threads share the tiles.
class Winograd final : public WindowedStep {
 public:
  // The side of the tile that is fastest for the layer; 0 if that is no such layer, or is better done directly.
  static int best_tile(const Layer& layer);

  // A layer of floats needs its `filters` as the model has them. Only outliers read those, so they cost no memory while
  // they lie in a mapped file.
  Winograd(Layer layer, int tile, Value* in, const Value* filters, Value* out);

  const char* name() const override { return "winograd"; }
  Status prepare(const Setup& setup) override;
  size_t scratch_per_thread() const override { return scratch_.size(); }
  void run(const Workspace& workspace) const override;

 private:
  struct Corner {
    int image;
    int y;  // in the output
    int x;
  };

  // The input under a tile, with its padding.
  struct Patch {
    const void* data;
    ptrdiff_t row_stride;
  };

  int planes() const { return patch_size(tile_) * patch_size(tile_); }
  Corner corner_of(int tile) const;
  void plan_tasks(const Setup& setup);
  Patch patch_at(Corner corner, std::byte* staging) const;
  // Returns whether the patch has an outlier.
  bool transform_input(Corner corner, std::byte* planes, std::byte* staging) const;
  void multiply_planes(int tiles, IndexRange panels, int columns, std::byte* scratch) const;
  void pack_panel(int column, int columns, float* panel) const;
  void convolve_directly(Corner corner, const TileArgs& tile, int column, std::byte* scratch) const;
  void transform_output(IndexRange tiles, const bool* has_outlier, int column, int columns, std::byte* scratch) const;
  void run_task(int task, std::byte* scratch) const;

  Layer layer_;
  int tile_;
  const Value* filters_;
  Format format_;  // of the transformed patches
  int tiles_y_ = 0;
  int tiles_x_ = 0;
  int tiles_ = 0;
  int blocks_ = 0;
  int block_ = 0;   // tiles, at most
  int slices_ = 1;  // of each block's columns
  bool is_parallel_ = false;

  int panel_width_ = 0;
  ptrdiff_t in_plane_ = 0;  // elements from one plane to the next
  ptrdiff_t out_plane_ = 0;
  ScratchLayout scratch_;
  size_t transformed_at_ = 0;
  size_t products_at_ = 0;
  size_t staging_at_ = 0;
  size_t panel_at_ = 0;

  SharedMatrix packed_;
  AlignedBuffer zeros_;
  std::vector<int32_t> row_offsets_;
  GemmKernel gemm_ = nullptr;
  decltype(Kernels::transpose) transpose_ = nullptr;
  WinogradKernels kernels_{};
};

}  // namespace deputy::cpu
