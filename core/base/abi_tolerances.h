// The C table of DEPUTY_EXTENSION_TOLERANCES, with the memory that it points into.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "deputy/abi/tolerance_extension.h"

namespace deputy {

class ToleranceTable : public DeputyToleranceExtension {
 public:
  ToleranceTable() : DeputyToleranceExtension{sizeof(DeputyToleranceExtension), 0, nullptr} {}
  ToleranceTable(const ToleranceTable&) = delete;
  ToleranceTable& operator=(const ToleranceTable&) = delete;

  void add(std::string op, int32_t type, double bound) {
    Entry& entry = entries_.emplace_back(Entry{std::move(op), {sizeof(DeputyTolerance), nullptr, type, bound}});
    entry.raw.op = entry.op.c_str();
    pointers_.push_back(&entry.raw);
    tolerance_count = pointers_.size();
    tolerances = pointers_.data();
  }

  // What DeputyBackend::extension returns for it.
  const DeputyToleranceExtension* or_null() const { return tolerance_count > 0 ? this : nullptr; }

 private:
  struct Entry {
    std::string op;
    DeputyTolerance raw;
  };

  std::list<Entry> entries_;
  std::vector<const DeputyTolerance*> pointers_;
};

}  // namespace deputy
