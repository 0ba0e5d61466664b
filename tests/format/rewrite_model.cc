// rewrite_model IN OUT [appended]: reads a model and writes it again.
#include "deputy/base/log.h"
#include "deputy/format/reader.h"
#include "deputy/format/writer.h"
#include "deputy/platform/output_file.h"

namespace {

deputy::Status rewrite(std::span<char*> arguments) {
  DEPUTY_REQUIRE(arguments.size() >= 2, "usage: rewrite_model IN OUT [appended]");
  const auto model = DEPUTY_TRY(deputy::load_model(arguments[0]));
  if (arguments.size() == 2) return deputy::save_model(*model, arguments[1]);
  const auto file = DEPUTY_TRY(deputy::write_model(*model, deputy::PayloadPlace::appended));
  return deputy::write_file(arguments[1], file.bytes());
}

}  // namespace

int main(int argc, char** argv) {
  const deputy::Status status = rewrite({argv + 1, argv + argc});
  if (!status.ok()) deputy::log_line(status.error().message());
  return status.ok() ? 0 : 2;
}
