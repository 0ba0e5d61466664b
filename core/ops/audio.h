// The custom operators that make features of speech.
#pragma once

#include "deputy/ops/definition.h"

namespace deputy::ops {

// From float32 [sample, channel] to [channel, frame, bin]: the magnitudes of each frame's spectrum under a Hann window.
struct AudioSpectrogram {
  static constexpr Identity id{OpCode::custom, {}, "AudioSpectrogram"};
  static constexpr Arity arity{.inputs = 1};
  static constexpr Traits traits = kOnePass;

  int window_size = 0;
  int stride = 0;
  bool magnitude_squared = false;

  static Result<AudioSpectrogram> parse(Bytes options);
  std::vector<uint8_t> serialize() const;

  size_t fft_length() const;  // the window, padded to a power of 2
  Result<Shapes> infer(const Operands& in) const;
};

// Mel-frequency cepstral coefficients. Inputs: a spectrogram of squared magnitudes; the int32 sample rate in hertz.
struct Mfcc {
  static constexpr Identity id{OpCode::custom, {}, "Mfcc"};
  static constexpr Arity arity{.inputs = 2};
  static constexpr Traits traits = kOnePass;

  int lower_frequency_limit = 0;
  int upper_frequency_limit = 0;
  int filterbank_channel_count = 0;
  int dct_coefficient_count = 0;

  static Result<Mfcc> parse(Bytes options);
  std::vector<uint8_t> serialize() const;

  Result<Shapes> infer(const Operands& in) const;
};

Definitions audio_definitions();

}  // namespace deputy::ops
