#include "deputy/runtime/plan/constants.h"

#include <algorithm>
#include <set>
#include <utility>

#include "deputy/graph/sparsity.h"
#include "deputy/ops/definition.h"
#include "deputy/platform/mapped_file.h"

namespace deputy {

bool KnownValue::operator==(const KnownValue& other) const {
  const bool has_same_bytes = bytes.data() == other.bytes.data() && bytes.size() == other.bytes.size();
  return tensor == other.tensor && identity == other.identity &&
         (identity != nullptr || has_same_bytes || std::ranges::equal(bytes, other.bytes));
}

Constants::Constants(Session& session, Overlay& overlay, KnownValues known)
    : model_(*session.model),
      identities_(session.identities),
      overlay_(overlay),
      evaluator_(*session.setup.backends.back()),
      known_(std::move(known)),
      folded_(overlay.graph().nodes.size()),
      is_kept_(overlay.tensor_count()) {
  for (const KnownValue& value : known_) {
    overlay.set_data(value.tensor, value.bytes);
    overlay.mark_constant(value.tensor, value.identity);
  }
  std::vector<bool> is_input(overlay.tensor_count());
  for (const int tensor : overlay.graph().inputs) is_input[tensor] = true;
  for (int t = 0; t < overlay.tensor_count(); ++t) {
    if (overlay.producer(t) < 0 && !is_input[t] && !overlay.tensor(t).is_variable)
      overlay.mark_constant(t, identities_.of_stored(overlay.index(), overlay.graph(), t));
  }
  overlay.abi().evaluate_constant = [this](int tensor) {
    if (overlay_.contains(tensor)) read_by_backends_.push_back(tensor);
    return value(tensor);
  };
}

void Constants::fold(int node) {
  const Result<Answer> answer = evaluator_.claim_one(overlay_, node);
  if (answer.ok() && answer->group != kUnclaimed) mark_folded(node);
}

void Constants::fold_as(const Constants& other) {
  for (const int node : overlay_.order()) {
    if (other.is_folded(node)) mark_folded(node);
  }
}

void Constants::mark_folded(int node) {
  folded_[node] = true;
  const Node& folded = overlay_.graph().nodes[node];
  std::vector<const void*> inputs;
  bool follows_from_model = true;
  for (const int tensor : folded.inputs) {
    inputs.push_back(tensor != kAbsent ? overlay_.identity(tensor) : nullptr);
    follows_from_model = follows_from_model && (tensor == kAbsent || inputs.back() != nullptr);
  }
  for (int i = 0; i < std::ssize(folded.outputs); ++i) {
    overlay_.mark_constant(
        folded.outputs[i],
        follows_from_model ? identities_.of_folded(overlay_.index(), overlay_.graph(), folded, i, inputs) : nullptr);
  }
}

std::vector<int32_t> Constants::unfolded_nodes() const {
  std::vector<int32_t> nodes = overlay_.order();
  std::erase_if(nodes, [&](int node) { return is_folded(node); });
  return nodes;
}

bool Constants::is_pending(int tensor) const {
  return tensor != kAbsent && overlay_.is_constant(tensor) && overlay_.buffer(tensor).data == nullptr;
}

Result<const void*> Constants::value(int tensor) {
  DEPUTY_REQUIRE(overlay_.contains(tensor) && overlay_.is_constant(tensor), "tensor {} is not a constant", tensor);
  if (is_pending(tensor)) {
    const int node = overlay_.producer(tensor);
    DEPUTY_TRY(node < 0 ? bind_stored(tensor) : evaluate_up_to(node, tensor));
  }
  remove_leftover(tensor);
  return overlay_.buffer(tensor).data;
}

Result<KnownValue> Constants::share(int tensor) {
  if (const auto passed = std::ranges::find(known_, tensor, &KnownValue::tensor); passed != known_.end())
    return *passed;
  DEPUTY_TRY(value(tensor));
  KnownValue shared{tensor, overlay_.bytes(tensor), nullptr, overlay_.identity(tensor)};
  if (shared.bytes.data() != overlay_.own_memory(tensor).data()) return shared;
  const auto memory = std::make_shared<Memory>(overlay_.budget());
  DEPUTY_TRY(memory->assign(shared.bytes));
  shared.bytes = memory->bytes();
  shared.owner = memory;
  return shared;
}

Status Constants::check_cancelled() const {
  if (cancelled_ != nullptr && *cancelled_) return Error("it was cancelled").with_code(ErrorCode::cancelled);
  return {};
}

// Those whose values the node reads.
std::vector<int32_t> Constants::operands_of(int node) const {
  if (ops::traits_of(overlay_.graph().nodes[node]).folding == ops::Folding::from_shapes) return {};
  return partition_of(overlay_.graph(), node).inputs;
}

// Evaluates the nodes that `wanted` waits for in the graph's order, and lets go of each value after its last reader.
Status Constants::evaluate_up_to(int last, int wanted) {
  const auto runs_before = [&](int a, int b) { return overlay_.position(a) < overlay_.position(b); };
  std::set<int, decltype(runs_before)> nodes({last}, runs_before);
  std::map<int, int> last_readers{{wanted, INT_MAX}};  // of the tensors that nobody else holds
  for (auto node = nodes.end(); node != nodes.begin();) {
    for (const int input : operands_of(*--node)) {
      if (is_pending(input) || remove_leftover(input)) last_readers.try_emplace(input, *node);
      if (is_pending(input) && overlay_.producer(input) >= 0) nodes.insert(overlay_.producer(input));
    }
  }
  for (const int node : nodes) {
    DEPUTY_TRY(check_cancelled());
    std::vector<int32_t> touched = operands_of(node);
    for (const int input : touched) {
      if (is_pending(input)) DEPUTY_TRY(bind_stored(input));
    }
    for (const int output : overlay_.graph().nodes[node].outputs) {
      if (is_pending(output)) last_readers.try_emplace(touched.emplace_back(output), node);
    }
    DEPUTY_TRY(evaluate(node).within("{}", overlay_.graph().node_label(node)));
    for (const int tensor : touched) {
      if (const auto reader = last_readers.find(tensor); reader != last_readers.end() && reader->second == node)
        add_leftover(tensor);
    }
  }
  return {};
}

// The newest two always stay, so that a chain whose links are asked for in turn is not evaluated from its start each
// time.
void Constants::add_leftover(int tensor) {
  constexpr size_t kMostBytes = size_t{16} << 20;
  if (overlay_.producer(tensor) < 0 && !overlay_.tensor(tensor).sparsity) return;  // it lies in the file
  place_of_leftover_[tensor] = leftovers_.insert(leftovers_.end(), tensor);
  leftover_size_ += overlay_.buffer(tensor).size;
  while (leftover_size_ > kMostBytes && leftovers_.size() > 2) release(leftovers_.front());
}

bool Constants::remove_leftover(int tensor) {
  const auto place = place_of_leftover_.extract(tensor);
  if (place.empty()) return false;
  leftovers_.erase(place.mapped());
  leftover_size_ -= overlay_.buffer(tensor).size;
  return true;
}

Status Constants::bind_stored(int index) {
  const Tensor& tensor = overlay_.tensor(index);
  DEPUTY_REQUIRE(tensor.type != ElementType::resource, "{} is a resource, and so cannot be a constant",
                 overlay_.graph().tensor_label(index));
  if (tensor.sparsity) {
    DEPUTY_TRY(overlay_.allocate(index, tensor.byte_size()));
    Status status = densify(tensor, {static_cast<std::byte*>(overlay_.buffer(index).data), tensor.byte_size()});
    if (!status.ok()) overlay_.release(index);
    return std::move(status).within("{}", overlay_.graph().tensor_label(index));
  }
  if (!tensor.data || tensor.data->empty()) {
    DEPUTY_REQUIRE(tensor.shape.elements() == 0, "{} has no value", overlay_.graph().tensor_label(index));
    return overlay_.allocate(index, 0);
  }
  overlay_.bind(index, tensor.data->data(), bit_width(tensor.type) > 0 ? tensor.byte_size() : tensor.data->size());
  return {};
}

Status Constants::evaluate(int node) {
  const Partition partition = partition_of(overlay_.graph(), node);
  Program program = DEPUTY_TRY(evaluator_.compile(overlay_, partition, [](int) {}));
  Memory scratch(overlay_.budget());
  DEPUTY_TRY(scratch.resize(program.scratch_size()));
  Status status;
  for (const int tensor : partition.outputs) {
    if (status.ok()) status = overlay_.allocate(tensor, overlay_.tensor(tensor).byte_size());
  }
  if (status.ok()) {
    status = program.run(overlay_, {scratch.data()});
    if (!status.ok()) fault_ = status.error().within(overlay_.graph().node_label(node));
  }
  if (status.ok()) return {};
  for (const int tensor : partition.outputs) {
    remove_leftover(tensor);
    overlay_.release(tensor);
  }
  return status;
}

void Constants::release(int tensor) {
  if (!overlay_.contains(tensor) || !overlay_.is_constant(tensor) || is_pending(tensor) || is_kept_[tensor]) return;
  remove_leftover(tensor);
  spend_pages_of(tensor);
  // A backend that packs may also keep a constant for a rare case. Its pages come back if that comes.
  for (const int other : std::exchange(read_by_backends_, {})) {
    if (other != tensor) spend_pages_of(other);
  }
  if (const int node = overlay_.producer(tensor); node >= 0) {
    for (const int input : overlay_.graph().nodes[node].inputs) spend_pages_of(input);
  }
  overlay_.release(tensor);
}

Status Constants::keep_only(const std::vector<bool>& needed) {
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor) {
    if (needed[tensor] && overlay_.is_constant(tensor)) DEPUTY_TRY(value(tensor));
  }
  is_kept_ = needed;
  for (int tensor = 0; tensor < overlay_.tensor_count(); ++tensor) release(tensor);
  drop_spent_pages();
  return {};
}

// The file's pages go in batches, since small constants share them.
void Constants::spend_pages_of(int tensor) {
  constexpr size_t kBatch = 64 << 10;  // as much as Linux maps on one fault
  if (tensor == kAbsent || !model_.file) return;
  const Bytes data = overlay_.tensor(tensor).data.value_or(Bytes());
  if (data.empty() || !model_.file->holds(data)) return;
  const Bytes old = spent_.empty() ? data : spent_;
  spent_ = {std::min(old.data(), data.data()), std::max(old.data() + old.size(), data.data() + data.size())};
  spent_size_ += data.size();
  if (spent_size_ >= kBatch) drop_spent_pages();
}

void Constants::drop_spent_pages() {
  if (std::exchange(spent_size_, 0) > 0) model_.file->drop_pages(std::exchange(spent_, {}));
}

}  // namespace deputy
