#pragma once

#include <chrono>
#include <string_view>

namespace deputy::cli {

// A line on standard error, if that is a terminal, which is wiped at the end.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(int done, int total, std::string_view note = "");

 private:
  std::chrono::steady_clock::time_point shown_;
};

}  // namespace deputy::cli
