#include "deputy/runtime/storage/values.h"

#include <algorithm>
#include <unordered_map>

namespace deputy {
namespace {

constexpr int kNone = Value::kNone;

class ValueFinder {
 public:
  ValueFinder(const ExecutionPlan& plan, const Overlay& overlay, const std::vector<bool>& is_dynamic,
              std::span<const Port> ports)
      : overlay_(overlay),
        is_dynamic_(is_dynamic),
        last_read_(overlay.tensor_count(), kNone),
        is_on_device_(overlay.tensor_count()),
        table_{{}, std::vector(overlay.tensor_count(), kNone)} {
    const int end = static_cast<int>(plan.steps.size());
    for (int s = 0; s < end; ++s) {
      const Step& step = *plan.steps[s];
      for (const int tensor : step.partition.inputs) last_read_[tensor] = s;
    }
    for (const Port& port : ports) {
      if (port.direction != Direction::input) last_read_[port.tensor] = end;
      if (port.is_on_device) is_on_device_[port.tensor] = true;
    }
    for (int p = 0; p < std::ssize(ports); ++p) {
      if (ports[p].direction != Direction::output) begin_value(ports[p].tensor, kNone).input = p;
    }
  }

  // Views come first, since a value that is viewed in a step cannot be overwritten in it.
  void add_step(int s, const Step& step, bool takes_offers) {
    const std::span<const InPlaceOffer> offers = takes_offers ? step.offers : std::span<const InPlaceOffer>();
    std::unordered_map<int, int> uses;  // by value: how many of its tensors the step touches
    for (const int tensor : offers.empty() ? std::span<const int32_t>() : step.partition.inputs)
      ++uses[table_.of_tensor[tensor]];
    for (const InPlaceOffer& offer : offers) {
      if (offer.kind != InPlaceOffer::Kind::view || !can_take(offer)) continue;
      join(offer.output, table_.of_tensor[offer.input], s);
      ++uses[table_.of_tensor[offer.input]];
    }
    for (const InPlaceOffer& offer : offers) {
      if (offer.kind == InPlaceOffer::Kind::view || !can_take(offer)) continue;
      const int old = table_.of_tensor[offer.input];
      if (table_.all[old].last_read > s || table_.all[old].next != kNone || uses[old] > 1) continue;
      begin_value(offer.output, s).update = &offer;
      table_.all[old].next = table_.of_tensor[offer.output];
    }
    for (const int tensor : step.partition.outputs) {
      if (!is_dynamic_[tensor] && table_.of_tensor[tensor] == kNone) begin_value(tensor, s);
    }
  }

  ValueTable finish(std::span<const Port> ports) && {
    for (int p = 0; p < std::ssize(ports); ++p) {
      const int value = table_.of_tensor[ports[p].tensor];
      if (ports[p].direction == Direction::output && value != kNone) table_.all[value].outputs.push_back(p);
    }
    return std::move(table_);
  }

 private:
  bool can_take(const InPlaceOffer& offer) const {
    const auto can_share = [&](int index) {
      const Tensor& tensor = overlay_.tensor(index);
      return !is_dynamic_[index] && !is_on_device_[index] && has_fixed_size(tensor) && !tensor.is_variable;
    };
    const int value = table_.of_tensor[offer.input];
    return value != kNone && table_.of_tensor[offer.output] == kNone && can_share(offer.input) &&
           can_share(offer.output) && table_.all[value].size == size_of_value(overlay_.tensor(offer.output));
  }

  Value& begin_value(int tensor, int born) {
    table_.all.push_back({.size = size_of_value(overlay_.tensor(tensor)), .born = born});
    join(tensor, static_cast<int>(table_.all.size()) - 1, born);
    return table_.all.back();
  }

  void join(int tensor, int index, int step) {
    Value& value = table_.all[index];
    value.tensors.push_back(tensor);
    value.last_read = std::max({value.last_read, last_read_[tensor], step});
    table_.of_tensor[tensor] = index;
  }

  const Overlay& overlay_;
  const std::vector<bool>& is_dynamic_;
  std::vector<int> last_read_;  // by tensor
  std::vector<bool> is_on_device_;
  ValueTable table_;
};

}  // namespace

ValueTable find_values(const ExecutionPlan& plan, const Overlay& overlay, const std::vector<bool>& is_dynamic,
                       std::span<const Port> ports, bool takes_offers) {
  ValueFinder finder(plan, overlay, is_dynamic, ports);
  for (int s = 0; s < std::ssize(plan.steps); ++s) finder.add_step(s, *plan.steps[s], takes_offers);
  return std::move(finder).finish(ports);
}

}  // namespace deputy
