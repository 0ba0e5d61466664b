// Resource variables and hash tables.
#include <algorithm>
#include <cstring>

#include "deputy/ops/control.h"
#include "deputy/runtime/plan/intrinsic.h"
#include "deputy/runtime/storage/storage.h"

namespace deputy {
namespace {

using enum ElementType;

class ResourceOperator : public Intrinsic {
 public:
  using Intrinsic::Intrinsic;

 protected:
  // The first input, if there is one, is the handle.
  Status expect_operands(size_t inputs, size_t outputs) {
    DEPUTY_REQUIRE(node_.inputs.size() == inputs && node_.outputs.size() == outputs, "it needs {} and {}",
                   count_of(inputs, "input"), count_of(outputs, "output"));
    handle_buffer_ = &overlay_.buffer(inputs > 0 ? node_.inputs[0] : node_.outputs[0]);
    return ops::expect_type(inputs > 0 ? input(0) : output(), {resource}, "its handle");
  }

  void describe_access(Step& step, VariableAccess::Kind kind, int tensor) const {
    const int producer = overlay_.producer(node_.inputs[0]);
    const Intrinsic* maker = producer >= 0 ? inference_.intrinsic(producer) : nullptr;
    const int unknown = VariableAccess::kUnknown - 1 - node_.inputs[0];
    step.access = {kind, maker != nullptr ? maker->fixed_handle().value_or(unknown) : unknown, tensor};
  }

  int32_t& handle() const { return *static_cast<int32_t*>(handle_buffer_->data); }

  // It is nearly always the last run's, and a streaming model would spend a twentieth of its time looking it up.
  Result<Resource*> target() {
    if (last_target_ == nullptr || handle() != last_handle_) {
      last_target_ = DEPUTY_TRY(session_.resources.at(handle()));
      last_handle_ = handle();
    }
    return last_target_;
  }

  Result<Resource*> table(ElementType key_type, ElementType value_type) {
    Resource* found = DEPUTY_TRY(target());
    DEPUTY_REQUIRE(found->key_type == key_type && found->value_type == value_type,
                   "its resource is no table from {} to {}", key_type, value_type);
    return found;
  }

  // The elements of an int64 or string input, as bytes.
  Result<std::vector<std::string_view>> elements_of(int index) const {
    std::vector<std::string_view> elements(input(index).shape.elements());
    if (input(index).type == string) {
      const Strings strings = DEPUTY_TRY(Strings::parse(bytes_of(index), std::ssize(elements)));
      for (int i = 0; i < strings.size(); ++i) elements[i] = strings[i];
    } else {
      const auto* data = reinterpret_cast<const char*>(bytes_of(index).data());
      for (size_t i = 0; i < elements.size(); ++i) elements[i] = {data + i * sizeof(int64_t), sizeof(int64_t)};
    }
    return elements;
  }

  Status expect_table_types(ElementType key, ElementType value) const {
    DEPUTY_REQUIRE((key == int64 && value == string) || (key == string && value == int64),
                   "a table maps int64 to string or string to int64, not {} to {}", key, value);
    return {};
  }

 private:
  const DeputyBuffer* handle_buffer_ = nullptr;
  int32_t last_handle_ = 0;
  Resource* last_target_ = nullptr;
};

// VAR_HANDLE and HASHTABLE.
class Handle final : public ResourceOperator {
 public:
  using ResourceOperator::ResourceOperator;

  Status check() override {
    DEPUTY_TRY(expect_operands(0, 1));
    if (node_.code == OpCode::var_handle) {
      const auto op = DEPUTY_TRY(ops::decode<ops::VarHandle>(node_));
      handle_ = session_.resources.handle_for(format("variable {} {}{}", op.container.size(), op.container, op.name));
      return {};
    }
    const auto op = DEPUTY_TRY(ops::decode<ops::Hashtable>(node_));
    DEPUTY_TRY(expect_table_types(op.key_type, op.value_type));
    handle_ = session_.resources.handle_for(format("table {} {}", op.table, op.key_type));
    Resource& created = *DEPUTY_TRY(session_.resources.at(handle_));
    created.key_type = op.key_type;
    created.value_type = op.value_type;
    return {};
  }

  Status infer() override {
    overlay_.set_shape(node_.outputs[0], node_.code == OpCode::hashtable ? Shape{1} : Shape{});
    return {};
  }

  Status run(Storage&) override {
    handle() = handle_;
    return {};
  }

  std::optional<int32_t> fixed_handle() const override { return handle_; }

 private:
  int32_t handle_ = 0;
};

class AssignVariable final : public ResourceOperator {
 public:
  using ResourceOperator::ResourceOperator;

  Status check() override { return expect_operands(2, 0); }

  void describe(Step& step) const override { describe_access(step, VariableAccess::Kind::assign, node_.inputs[1]); }

  Status run(Storage& storage) override {
    Resource& variable = *DEPUTY_TRY(target());
    if (bytes_of(1).data() == variable.value.data() && storage.is_state(node_.inputs[1])) {
      storage.journal().commit(variable.value.data());
    } else {
      DEPUTY_TRY(variable.value.assign(bytes_of(1)));
    }
    variable.type = input(1).type;
    variable.shape = input(1).shape;
    return {};
  }
};

class ReadVariable final : public ResourceOperator {
 public:
  using ResourceOperator::ResourceOperator;

  Status check() override { return expect_operands(1, 1); }

  // Where the file states a shape, the nodes that follow can be planned for it, and a run checks that it holds.
  Status infer() override {
    const Tensor& declared = overlay_.graph().tensors[node_.outputs[0]];
    const bool is_stated =
        (declared.shape.rank() > 0 || declared.has_rank) && std::ranges::count(declared.signature, -1) == 0;
    if (is_stated) overlay_.set_shape(node_.outputs[0], declared.shape);
    return {};
  }

  void describe(Step& step) const override { describe_access(step, VariableAccess::Kind::read, node_.outputs[0]); }

  Status run(Storage& storage) override {
    const Resource& variable = *DEPUTY_TRY(target());
    DEPUTY_REQUIRE(variable.type, "its variable has not been assigned");
    DEPUTY_REQUIRE(variable.type == output().type, "its variable is {}, not {}", *variable.type, output().type);
    if (output().shape == variable.shape && storage.enter_variable(node_.outputs[0], variable.value.data())) return {};
    return overlay_.assign(node_.outputs[0], variable.shape, variable.value.bytes());
  }
};

// Only the first import counts, and within it a key's first value.
class ImportTable final : public ResourceOperator {
 public:
  using ResourceOperator::ResourceOperator;

  Status check() override {
    DEPUTY_TRY(expect_operands(3, 0));
    return expect_table_types(input(1).type, input(2).type);
  }

  Status run(Storage&) override {
    auto& entries = DEPUTY_TRY(table(input(1).type, input(2).type))->entries;
    DEPUTY_REQUIRE(input(1).shape == input(2).shape, "its keys have shape {}, and its values {}", input(1).shape,
                   input(2).shape);
    if (entries) return {};
    const auto keys = DEPUTY_TRY(elements_of(1));
    const auto values = DEPUTY_TRY(elements_of(2));
    entries.emplace();
    for (size_t i = 0; i < keys.size(); ++i) entries->emplace(keys[i], values[i]);
    return {};
  }
};

// Inputs: the handle, keys, and the value of a key that is missing.
class FindInTable final : public ResourceOperator {
 public:
  using ResourceOperator::ResourceOperator;

  Status check() override {
    DEPUTY_TRY(expect_operands(3, 1));
    DEPUTY_TRY(ops::expect_type(input(2), {output().type}, "its default value"));
    return expect_table_types(input(1).type, output().type);
  }

  Status infer() override {
    overlay_.set_shape(node_.outputs[0], input(1).shape);
    return {};
  }

  Status run(Storage&) override {
    const auto& entries = DEPUTY_TRY(table(input(1).type, output().type))->entries;
    DEPUTY_REQUIRE(entries, "its table has not been imported");
    const auto fallback = DEPUTY_TRY(elements_of(2));
    DEPUTY_REQUIRE(!fallback.empty(), "its default value is empty");
    std::vector<std::string_view> found = DEPUTY_TRY(elements_of(1));
    for (std::string_view& key : found) {
      const auto entry = entries->find(key);
      key = entry != entries->end() ? entry->second : fallback[0];
    }

    Memory result(session_.budget);
    if (output().type == string) {
      DEPUTY_TRY(result.resize(DEPUTY_TRY(encoded_size(found))));
      encode_strings(found, {result.data(), result.size()});
    } else {
      DEPUTY_TRY(result.resize(found.size() * sizeof(int64_t)));
      for (size_t i = 0; i < found.size(); ++i)
        std::memcpy(result.data() + i * sizeof(int64_t), found[i].data(), sizeof(int64_t));
    }
    return overlay_.assign(node_.outputs[0], input(1).shape, result.bytes());
  }
};

class TableSize final : public ResourceOperator {
 public:
  using ResourceOperator::ResourceOperator;

  Status check() override {
    DEPUTY_TRY(expect_operands(1, 1));
    return ops::expect_type(output(), {int64}, "output");
  }

  Status infer() override {
    overlay_.set_shape(node_.outputs[0], {1});
    return {};
  }

  Status run(Storage&) override {
    const auto& entries = DEPUTY_TRY(target())->entries;
    const int64_t size = entries ? std::ssize(*entries) : 0;
    return overlay_.assign(node_.outputs[0], {1}, std::as_bytes(std::span(&size, 1)));
  }
};

}  // namespace

MadeIntrinsic make_resource_operator(const Intrinsic::Site& site) {
  switch (site.node.code) {
    case OpCode::var_handle:
    case OpCode::hashtable: return std::make_unique<Handle>(site);
    case OpCode::assign_variable: return std::make_unique<AssignVariable>(site);
    case OpCode::read_variable: return std::make_unique<ReadVariable>(site);
    case OpCode::hashtable_import: return std::make_unique<ImportTable>(site);
    case OpCode::hashtable_find: return std::make_unique<FindInTable>(site);
    case OpCode::hashtable_size: return std::make_unique<TableSize>(site);
    default: return nullptr;
  }
}

}  // namespace deputy
