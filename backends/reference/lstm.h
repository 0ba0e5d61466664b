// The cells of the LSTM operators. ops/lstm.h has their formula.
#pragma once

#include "deputy/ops/lstm.h"
#include "deputy/reference/recurrence.h"

namespace deputy::reference {

// Room for the four gates of one sequence.
template <class T>
class Gates {
 public:
  static size_t workspace_size(const ops::LstmLayer& layer) { return Workspace::size_of<T>(size_t{4} * layer.cells); }
  Gates(const ops::LstmLayer& layer, Workspace& workspace) : all_(workspace.take<T>(size_t{4} * layer.cells)) {}

  std::span<T> operator[](int gate) const { return row_of(all_, gate, all_.size() / 4); }

 private:
  std::span<T> all_;
};

// A limit of 0 is none.
template <class T>
T clip(T value, T limit) {
  return limit > 0 ? std::clamp<T>(value, -limit, limit) : value;
}

// Both integer forms: c = clip(forget * c + input * cell), with the gates in Q0 and `cell_bits` integer bits in c.
void update_cell_state(const ops::LstmLayer& layer, const Gates<int16_t>& gates, int cell_bits, int16_t limit,
                       std::span<int16_t> c);

size_t integer_lstm_workspace_size(const ops::LstmLayer& layer);
void run_integer_lstm(const ops::LstmLayer& layer, const Call& call);
void run_byte_lstm(const ops::LstmLayer& layer, const Call& call);

void run_basic_lstm(const Call& call);

}  // namespace deputy::reference
