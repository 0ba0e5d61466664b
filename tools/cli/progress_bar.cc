#include "progress_bar.h"

#include <cstdio>

#include "deputy/base/format.h"
#include "deputy/platform/standard_streams.h"

namespace deputy::cli {

void ProgressBar::show(int done, int total, std::string_view note) {
  constexpr int64_t kWidth = 30;
  const auto now = std::chrono::steady_clock::now();
  if (now - shown_ < std::chrono::milliseconds(100) || !is_terminal(kStandardError)) return;
  shown_ = now;
  std::fputs(
      format("\r[{:<{}}] {}/{} {}\x1b[K", std::string(kWidth * done / total, '#'), kWidth, done, total, note).c_str(),
      stderr);
}

ProgressBar::~ProgressBar() {
  if (shown_.time_since_epoch().count() != 0) std::fputs("\r\x1b[K", stderr);
}

}  // namespace deputy::cli
