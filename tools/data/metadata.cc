#include "deputy/data/metadata.h"

#include <algorithm>

#include "metadata_generated.h"

namespace deputy::data {
namespace {

std::vector<double> as_doubles(const flatbuffers::Vector<float>* values) {
  return values ? std::vector<double>(values->begin(), values->end()) : std::vector<double>();
}

}  // namespace

Result<PixelRange> range_from_metadata(const Slot& slot) {
  const Error absent("the model's metadata gives none");
  const std::vector<Metadata>& entries = slot.model->metadata;
  const auto entry = std::ranges::find(entries, "TFLITE_METADATA", &Metadata::name);
  if (entry == entries.end()) return absent;

  const AlignedBuffer copy = DEPUTY_TRY(AlignedBuffer::copy_of(entry->data));  // the file need not align it
  const size_t size = std::min<size_t>(copy.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(copy.data()), size);
  DEPUTY_REQUIRE(metadata::VerifyModelMetadataBuffer(verifier), "the model's metadata is damaged");

  const auto* graphs = metadata::GetModelMetadata(copy.data())->subgraph_metadata();
  if (!graphs || std::cmp_greater_equal(slot.graph, graphs->size())) return absent;
  const auto* tensors = graphs->Get(slot.graph)->input_tensor_metadata();
  if (!tensors) return absent;
  const size_t count = slot.model->graphs[slot.graph].inputs.size();
  DEPUTY_REQUIRE(tensors->size() == count, "the model's metadata describes {}, not {}",
                 count_of(tensors->size(), "input"), count);
  const auto* units = tensors->Get(slot.index_in_graph)->process_units();
  if (!units) return absent;

  std::optional<PixelRange> range;
  for (const metadata::ProcessUnit* unit : *units) {
    const metadata::NormalizationOptions* options = unit->options_as_NormalizationOptions();
    if (!options) continue;
    DEPUTY_REQUIRE(!range, "the model's metadata gives more than one");
    range = {as_doubles(options->mean()), as_doubles(options->std()), PixelRange::Origin::metadata};
  }
  if (!range) return absent;
  return *range;
}

}  // namespace deputy::data
