#include "deputy/runtime/late_programs.h"

#include <algorithm>

namespace deputy {
namespace {

// Compiling takes some microseconds, in which even a plain kernel gets through this many elements.
constexpr int64_t kFewestElements = 1024;

}  // namespace

bool LatePrograms::can_use(const Backend& backend) {
  const BackendPolicy& policy = backend.policy();
  return backend.has(DEPUTY_BACKEND_QUICK_COMPILE) && !backend.has(DEPUTY_BACKEND_DYNAMIC_SHAPES) &&
         policy.min_nodes <= 1 && policy.max_partitions == INT_MAX && !policy.is_contestant;
}

LatePrograms::LatePrograms(Session& session, Overlay& overlay, Partition partition, NodePlacement planned)
    : session_(session),
      overlay_(overlay),
      partition_(std::move(partition)),
      operands_(partition_.inputs),
      planned_(std::move(planned)),
      backends_(session.backends()) {
  operands_.insert(operands_.end(), partition_.outputs.begin(), partition_.outputs.end());
  backends_.resize(planned_.declined.size());
  for (Backend*& backend : backends_) {
    if (!can_use(*backend)) backend = nullptr;
  }
}

bool LatePrograms::has_backends() const {
  return std::ranges::any_of(backends_, [](const Backend* backend) { return backend != nullptr; });
}

bool LatePrograms::matches(const Variant& variant) const {
  const auto shape_of = [&](int tensor) -> const Shape& { return overlay_.tensor(tensor).shape; };
  return std::ranges::equal(variant.shapes, operands_, {}, {}, shape_of);
}

LatePrograms::Variant& LatePrograms::current() {
  variants_.remove_if([](const Variant& variant) { return variant.program && variant.program->is_inherited(); });
  const auto found = std::ranges::find_if(variants_, [&](const Variant& variant) { return matches(variant); });
  if (found != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, found);
    return variants_.front();
  }
  while (!variants_.empty() && std::ssize(variants_) >= session_.setup.limits.plans) variants_.pop_back();
  variants_.push_front({.scratch = Memory(session_.budget)});
  compile(variants_.front());
  return variants_.front();
}

void LatePrograms::compile(Variant& variant) {
  for (const int tensor : operands_) variant.shapes.push_back(overlay_.tensor(tensor).shape);
  NodePlacement& placement = variant.placement = planned_;
  for (size_t i = 0; i < backends_.size(); ++i) {
    if (backends_[i] == nullptr) continue;
    if (const Status status = compile_on(*backends_[i], variant); !status.ok()) {
      placement.declined[i].reason = status.error().message();
      continue;
    }
    placement.backend = backends_[i]->name();
    placement.declined.resize(i);
    return;
  }
}

Status LatePrograms::compile_on(Backend& backend, Variant& variant) {
  DEPUTY_REQUIRE(!backend.failure(), "{}", backend.failure()->message);
  DEPUTY_REQUIRE(!failures_.contains(&backend), "failed to run: {}", failures_.at(&backend));
  const auto is_large = [](const Shape& shape) { return shape.elements() >= kFewestElements; };
  DEPUTY_REQUIRE(std::ranges::any_of(variant.shapes, is_large), "it is too small to be compiled at run time");

  const Answer answer = DEPUTY_TRY(backend.claim_one(overlay_, partition_.nodes[0]).within("failed to claim"));
  DEPUTY_REQUIRE(answer.group != kUnclaimed, "{}", answer.reason);
  // The next shape will need the constants again, so none is released.
  Program program = DEPUTY_TRY(backend.compile(overlay_, partition_, [](int) {}).within("failed to compile"));
  DEPUTY_TRY(variant.scratch.resize(program.scratch_size()));
  variant.program = std::move(program);
  variant.backend = &backend;
  return {};
}

void LatePrograms::give_up_on(const Backend& backend, const Error& cause) {
  failures_[&backend] = cause.message();
  variants_.remove_if([&](const Variant& variant) { return variant.backend == &backend; });
}

}  // namespace deputy
