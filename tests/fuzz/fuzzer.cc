// What libFuzzer calls. `./dev fuzz` runs it.
#include <cstring>

#include "deputy/format/reader.h"
#include "deputy/format/writer.h"
#include "exercise.h"
#include "mutator.h"

namespace {

using namespace deputy;

Bytes bytes_of(const uint8_t* data, size_t size) { return std::as_bytes(std::span(data, size)); }

// 0 if the model cannot be written or does not fit.
size_t write_to(const Model& model, PayloadPlace place, uint8_t* out, size_t room) {
  const Result<AlignedBuffer> file = write_model(model, place);
  if (!file.ok() || file->size() > room) return 0;
  std::memcpy(out, file->data(), file->size());
  return file->size();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static_cast<void>(fuzz::exercise(bytes_of(data, size)));
  return 0;
}

// Some changes are to the bytes, for the sake of the reader.
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  fuzz::Dice dice(seed);
  if (const auto original = read_model(bytes_of(data, size)); original.ok() && !dice.one_in(10)) {
    Model model = **original;
    fuzz::mutate(model, dice);
    const PayloadPlace place = dice.one_in(32) ? PayloadPlace::appended : PayloadPlace::inside_if_they_fit;
    if (const size_t written = write_to(model, place, data, room)) return written;
  }
  return LLVMFuzzerMutate(data, size, room);
}

// libFuzzer would make every other case this way, but large graphs are slow and seldom valid.
size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second, size_t second_size,
                                 uint8_t* out, size_t room, unsigned seed) {
  fuzz::Dice dice(seed);
  if (!dice.one_in(8)) return 0;
  const auto original = read_model(bytes_of(first, first_size));
  const auto other = read_model(bytes_of(second, second_size));
  if (!original.ok() || !other.ok()) return 0;
  Model model = **original;
  fuzz::splice(model, **other, dice);
  return write_to(model, PayloadPlace::inside_if_they_fit, out, room);
}
}
#pragma GCC visibility pop
