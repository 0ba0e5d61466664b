#include <algorithm>

#include "deputy/report/reports.h"
#include "deputy/report/text/table.h"
#include "deputy/report/text/words.h"

namespace deputy::report {
namespace {

using bench::Kernel;
using bench::Measurement;
using bench::OperatorTime;

double ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

int64_t profiled_ns(const Measurement& measurement) {
  int64_t total = 0;
  for (const Kernel& kernel : measurement.kernels) total += kernel.median_ns();
  return total;
}

std::vector<std::string> backends_in_use(const BenchReport& report) {
  std::vector<std::string> backends;
  for (const BenchReport::Entry& entry : report.entries) {
    for (const std::string& backend : entry.measurement.node_backends) {
      if (std::ranges::find(backends, backend) == backends.end()) backends.push_back(backend);
    }
  }
  std::stable_partition(backends.begin(), backends.end(),
                        [](const std::string& backend) { return backend != kFoldedName; });
  return backends;
}

std::string summary_table(const BenchReport& report) {
  std::vector<std::string> headings = {""};
  for (const BenchReport::Entry& entry : report.entries) headings.push_back('>' + entry.backends);
  Table table(headings);
  const auto add_row = [&](const std::string& title, const auto& cell_of) {
    std::vector<std::string> cells = {title};
    for (const BenchReport::Entry& entry : report.entries) cells.push_back(cell_of(entry.measurement));
    table.add(cells);
  };

  add_row("load", [](const Measurement& m) { return duration(m.load.duration_ns()); });
  add_row("prepare", [](const Measurement& m) { return duration(m.prepare.duration_ns()); });
  add_row("first invoke", [](const Measurement& m) { return duration(m.first_invoke.duration_ns()); });
  table.add({});
  add_row("timed runs", [](const Measurement& m) { return format("{}", m.latency.runs); });
  add_row("min", [](const Measurement& m) { return duration(m.latency.min_ns); });
  add_row("median", [](const Measurement& m) { return duration(m.latency.median_ns); });
  add_row("p90", [](const Measurement& m) { return duration(m.latency.p90_ns); });
  add_row("p99", [](const Measurement& m) { return duration(m.latency.p99_ns); });
  add_row("max", [](const Measurement& m) { return duration(m.latency.max_ns); });
  if (report.entries.size() > 1) {
    const int64_t first_ns = report.entries[0].measurement.latency.median_ns;
    add_row("relative median",
            [&](const Measurement& m) { return format("{:.2f}x", ratio(m.latency.median_ns, first_ns)); });
  }
  table.add({});
  add_row("peak memory", [](const Measurement& m) { return memory(m.peak_memory); });
  add_row("arena", [](const Measurement& m) { return memory(m.arena_size); });

  for (const std::string& backend : backends_in_use(report)) {
    add_row(backend == kFoldedName ? "nodes folded" : "nodes on " + backend,
            [&](const Measurement& m) { return format("{}", std::ranges::count(m.node_backends, backend)); });
  }
  return table.render();
}

// Three columns for each list. Lists that fuse differently have different rows.
std::string operator_table(const BenchReport& report) {
  std::vector<std::string> headings = {"operator"};
  std::vector<std::vector<std::string>> rows;
  for (const BenchReport::Entry& entry : report.entries) {
    const size_t column = headings.size();
    headings.insert(headings.end(), {'>' + entry.backends, ">share", ">kernels"});
    const int64_t total_ns = profiled_ns(entry.measurement);
    for (const OperatorTime& time : by_operator(entry.measurement.kernels)) {
      auto row = std::ranges::find_if(rows, [&](const auto& cells) { return cells[0] == time.ops; });
      if (row == rows.end()) row = rows.insert(row, {time.ops});
      row->resize(column);
      row->insert(row->end(), {duration(time.total_ns), format("{:.1f}%", 100 * ratio(time.total_ns, total_ns)),
                               format("{}", time.kernels)});
    }
  }
  Table table(headings);
  for (const std::vector<std::string>& row : rows) table.add(row);
  return table.render();
}

std::string shapes_of(const Kernel& kernel) {
  constexpr size_t kMostInputs = 3;
  const auto spell = [](const std::vector<int32_t>& dims) { return dims.empty() ? "scalar" : join(dims, "x"); };
  std::vector<std::string> inputs;
  for (const std::vector<int32_t>& dims : kernel.inputs) {
    if (dims.size() > 1 || inputs.empty()) inputs.push_back(spell(dims));  // biases and axes say little
  }
  if (inputs.size() > kMostInputs) {
    inputs.resize(kMostInputs);
    inputs.emplace_back("...");
  }
  return kernel.nodes.empty() ? "" : format("{} -> {}", join(inputs), spell(kernel.output));
}

std::string kernel_table(const Measurement& measurement, const std::optional<bench::Ceilings>& ceilings) {
  Table table(
      {"nodes", "backend", "kernel", "operators", ">median", ">share", ">GMAC/s", ">arithmetic", ">memory", "shapes"});
  const int64_t total_ns = profiled_ns(measurement);
  for (const Kernel& kernel : measurement.kernels) {
    const int64_t median_ns = kernel.median_ns();
    const bool has_ceilings = ceilings && (kernel.backend == "cpu" || kernel.backend == "reference");
    const auto percent = [](double share) { return share > 0 ? format("{:.0f}%", 100 * share) : ""; };
    table.add({index_ranges(kernel.nodes), kernel.backend, kernel.name == kernel.ops ? "" : kernel.name, kernel.ops,
               duration(median_ns), format("{:.1f}%", 100 * ratio(median_ns, total_ns)),
               kernel.multiply_adds > 0 ? format("{:.1f}", ratio(kernel.multiply_adds, median_ns)) : "",
               has_ceilings ? percent(ceilings->share_of_arithmetic(kernel)) : "",
               has_ceilings ? percent(ceilings->share_of_memory(kernel)) : "", shapes_of(kernel)});
  }
  return table.render();
}

}  // namespace

std::string to_text(const BenchReport& report) {
  std::string text = line("{}, at most {}", report.model_path, count_of(report.threads, "thread"));
  text += signature_line(report.coverage);
  text += '\n' + summary_table(report);
  if (report.detail != BenchReport::Detail::none) text += '\n' + operator_table(report);
  if (report.detail != BenchReport::Detail::nodes) return text;
  if (const auto& best = report.ceilings) {
    text += '\n' + line("At best on {}: {:.0f} GMAC/s in floats, {:.0f} in integers, and {:.1f} GB/s from memory",
                        count_of(best->threads, "thread"), best->float_products, best->integer_products, best->bytes);
  }
  for (const BenchReport::Entry& entry : report.entries) {
    const size_t runs = entry.measurement.profiled_invokes.size();
    text += '\n' + line("Kernels of {}, over {}", entry.backends, count_of(runs, "run"));
    text += kernel_table(entry.measurement, report.ceilings);
  }
  return text;
}

}  // namespace deputy::report
