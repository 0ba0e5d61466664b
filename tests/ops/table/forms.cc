#include "forms.h"

#include <set>

#include "deputy/ops/conversion.h"

namespace deputy::test {
namespace {

using enum ElementType;

Type type_of(const Operand& operand) { return {operand.type, !operand.quantization.empty()}; }

Form form_of(const OneNode& sample) {
  const Roles roles = roles_of(sample.node);
  Form form{type_of(sample.inputs[roles.data]), {}, type_of(sample.outputs[0])};
  if (roles.weights != kAbsent) form.weights = type_of(sample.inputs[roles.weights]);
  return form;
}

// Every operator that takes a scale at all takes it on these. On the others it is mentioned only where it is needed.
bool is_commonly_scaled(ElementType type) { return type == int8 || type == uint8 || type == int16; }

Array empty_strings(const Shape& shape) {
  const std::vector<std::string_view> strings(shape.elements());
  Array array{string, shape, std::vector<std::byte>(must(encoded_size(strings)))};
  encode_strings(strings, array.bytes);
  return array;
}

Array cast(const Array& array, ElementType type) {
  if (type == string) return empty_strings(array.shape);
  return must(run(OneNode(ops::Cast{}, {{array.type, array.shape}}, {{type}}).model(), {array}))[0];
}

// A valid value for most operands: no division by zero, and no index out of range.
Array ones(const Operand& operand) {
  static std::map<std::pair<ElementType, int64_t>, Array> known;
  const auto [entry, is_new] = known.try_emplace({operand.type, operand.shape.elements()});
  if (is_new) entry->second = cast(Array::of(std::vector<float>(operand.shape.elements(), 1)), operand.type);
  return entry->second;
}

void retype(Operand& operand, Type type) {
  if (type_of(operand) == type) return;
  if (operand.type == string) operand.value.reset();
  if (operand.value) operand.value = cast(*operand.value, type.element);
  operand.type = type.element;
  operand.quantization = type.has_scale ? Quantization::per_tensor(0.1f, 0) : Quantization{};
}

// Whatever has the data's type changes with it, but for weights, and for constants such as axes.
OneNode with_data(OneNode sample, Type type) {
  const Roles roles = roles_of(sample.node);
  const Operand data = sample.inputs[roles.data];
  for (int i = 0; i < std::ssize(sample.inputs); ++i) {
    Operand& input = sample.inputs[i];
    const bool is_index = (input.type == int32 || input.type == int64) && input.value && !data.value;
    if (input.type == data.type && i != roles.weights && !is_index) retype(input, type);
  }
  for (Operand& output : sample.outputs) {
    if (output.type == data.type) retype(output, type);
  }
  return sample;
}

OneNode with_data_alone(OneNode sample, Type type) {
  retype(sample.inputs[roles_of(sample.node).data], type);
  return sample;
}

OneNode with_weights(OneNode sample, Type type) {
  const Roles roles = roles_of(sample.node);
  const Operand weights = sample.inputs[roles.weights];
  for (int i = 0; i < std::ssize(sample.inputs); ++i) {
    Operand& input = sample.inputs[i];
    const bool is_alike = input.type == weights.type && input.shape.rank() == weights.shape.rank();
    if (is_alike && i != roles.data && input.role == Operand::Role::given && !input.value) retype(input, type);
  }
  return sample;
}

OneNode with_output(OneNode sample, Type type) {
  retype(sample.outputs[0], type);
  return sample;
}

// As in a converted model. A fast backend takes weights only if they are constants.
OneNode with_only_the_data_as_input(OneNode sample) {
  const int data = roles_of(sample.node).data;
  for (int i = 0; i < std::ssize(sample.inputs); ++i) {
    Operand& input = sample.inputs[i];
    if (i != data && input.role == Operand::Role::given && !input.value) input.value = ones(input);
  }
  return sample;
}

Status run_on_reference(const OneNode& sample) {
  const auto interpreter = DEPUTY_TRY(create_interpreter(sample.model(), {.backends = "reference"}));
  DEPUTY_TRY(interpreter->allocate_tensors());
  for (int i = 0; i < interpreter->input_count(); ++i) {
    const TensorView input = interpreter->input(i);
    const Array value = ones({input.info->type, input.shape});
    if (value.type == string) {
      DEPUTY_TRY(interpreter->set_strings(i, value.bytes));
    } else {
      std::ranges::copy(value.bytes, input.bytes.begin());
    }
  }
  return interpreter->invoke();
}

// Some operands, such as the taps of MaxUnpooling2D, are constants in a sample only so that their values are valid.
OneNode with_no_constant(OneNode sample) {
  for (Operand& input : sample.inputs) input.value.reset();
  return sample;
}

enum class Answer { claims, declines, has_no_rule, is_not_asked };

Answer ask_cpu(const OneNode& sample) {
  const auto interpreter = create_interpreter(sample.model(), {.backends = "cpu", .on_event = [](const Event&) {}});
  if (!interpreter.ok() || !(*interpreter)->allocate_tensors().ok()) return Answer::is_not_asked;
  const Plan& plan = (*interpreter)->plan();
  const NodePlacement& node = plan.nodes[0];
  if (node.backend == "cpu") return Answer::claims;
  if (node.declined.empty() || node.partition < 0 || plan.partitions[node.partition].dynamic)
    return Answer::is_not_asked;
  const bool has_no_rule = node.declined[0].reason == format("no kernel for {}", sample.node.op_name());
  return has_no_rule ? Answer::has_no_rule : Answer::declines;
}

bool is_claimed_by_cpu(const OneNode& sample) {
  const Answer answer = ask_cpu(with_only_the_data_as_input(sample));
  return answer == Answer::claims ||
         (answer != Answer::has_no_rule && ask_cpu(with_no_constant(sample)) == Answer::claims);
}

// The table would show no support for an operator whose samples cpu declines only for their shapes or attributes.
void expect_claim_if_cpu_has_rule(const std::string& name, const Forms& forms) {
  const auto is_claimed = [](const auto& entry) { return entry.second.on_cpu; };
  const auto is_declined = [](const auto& entry) { return ask_cpu(entry.second.example) == Answer::declines; };
  if (std::ranges::none_of(forms, is_claimed) && std::ranges::any_of(forms, is_declined))
    throw std::runtime_error(format("cpu has a rule for {}, but claims no sample of it: add one that it takes", name));
}

class Search {
 public:
  // The data takes each type in turn, by itself and with the operands that share its type.
  void vary(const OneNode& sample) {
    for (const Type type : all_types()) attempt(with_data(sample, type));
    for (const Type type : all_types()) attempt(with_data_alone(sample, type));
    if (sample.node.code != OpCode::bitcast) return;
    // Its shape suits only pairs of types with a certain ratio of widths.
    for (const Type from : all_types()) {
      for (const Type to : all_types()) attempt(with_output(with_data_alone(sample, from), to));
    }
  }

  std::map<std::string, Forms> found;

 private:
  // The weights and the output of a new form take each type too.
  void attempt(const OneNode& sample) {
    Forms& forms = found[std::string(sample.node.op_name())];
    const Form form = form_of(sample);
    const bool is_new = !forms.contains(form);
    if (is_new && !run_on_reference(sample).ok()) return;
    bool& on_cpu = forms.try_emplace(form, Support{sample}).first->second.on_cpu;
    const bool was_on_cpu = on_cpu;
    on_cpu = on_cpu || is_claimed_by_cpu(with_only_the_data_as_input(sample));
    if (!is_new && on_cpu == was_on_cpu) return;
    for (const Type type : all_types()) {
      if (form.weights) attempt(with_weights(sample, type));
      if (tried_.emplace(sample.node.op_name(), Form{form.data, form.weights, type}, on_cpu).second) {
        attempt(with_output(sample, type));
      }
    }
  }

  std::set<std::tuple<std::string, Form, bool>> tried_;
};

// Whether another form says the same: that with no scale where it has no use, or with the output scaled as the data.
bool is_redundant(const Form& form, const Forms& all) {
  const auto plain = [](Type type) { return Type{type.element, type.has_scale && is_commonly_scaled(type.element)}; };
  const auto is_other = [&](Type data, Type output) {
    const Form other{data, form.weights, output};
    return other != form && all.contains(other);
  };
  const bool converts = std::ranges::any_of(all, [&](const auto& entry) {
    return entry.first.data == form.data && entry.first.output.element != form.data.element;
  });
  return is_other(plain(form.data), form.output) || is_other(form.data, plain(form.output)) ||
         is_other(plain(form.data), plain(form.output)) || (!converts && is_other(form.data, form.data));
}

}  // namespace

std::string to_string(Type type) { return format("{}{}", type.has_scale ? "q" : "", type.element); }

const std::vector<Type>& all_types() {
  static const std::vector<Type> all = [] {
    std::vector<Type> types;
    for (const ElementType type :
         {float32, float64, float16, bfloat16, float8_e4m3fn, float8_e5m2, int2,    int4,      uint4,      int8,  uint8,
          int16,   uint16,  int32,   uint32,   int64,         uint64,      boolean, complex64, complex128, string}) {
      types.push_back({type});
    }
    for (const ElementType type : {int8, uint8, int16, int2, int4, uint4, uint16, int32}) types.push_back({type, true});
    return types;
  }();
  return all;
}

Roles roles_of(const Node& node) {
  using enum OpCode;
  switch (node.code) {
    case conv_2d:
    case depthwise_conv_2d:
    case fully_connected:
    case batch_matmul:
    case rnn:
    case unidirectional_sequence_rnn:
    case bidirectional_sequence_rnn:
    case svdf: return {.weights = 1};
    case lstm:
    case unidirectional_sequence_lstm:
    case bidirectional_sequence_lstm: return {.weights = 2};
    case transpose_conv: return {.data = 2, .weights = 1};
    case embedding_lookup:
    case fill:
    case lsh_projection:
    case scatter_nd:
    case select:
    case select_v2:
    case split: return {.data = 1};
    case conv_3d_transpose:
    case hashtable_lookup:
    case one_hot:
    case sparse_to_dense: return {.data = 2};
    case embedding_lookup_sparse: return {.data = 4};
    default: return {};
  }
}

std::map<std::string, Forms> find_forms() {
  Search search;
  for (const OneNode& sample : samples()) search.vary(sample);
  std::map<std::string, Forms> operators;
  for (const auto& [name, forms] : search.found) {
    if (forms.empty()) throw std::runtime_error(format("no sample of {} runs", name));
    expect_claim_if_cpu_has_rule(name, forms);
    for (const auto& entry : forms) {
      if (!is_redundant(entry.first, forms)) operators[name].insert(entry);
    }
  }
  return operators;
}

}  // namespace deputy::test
