#include "deputy/sdk/backend.h"
#include "deputy/testing/support.h"

namespace deputy::test {
namespace {

// A backend that only notes the options that it was created with.
class Options : public testing::Test {
 protected:
  Status start(const BackendChoice& choice, uint32_t flags = 0) {
    const sdk::BackendTable table({.name = "probe",
                                   .flags = flags,
                                   .options = {{"fast", DEPUTY_OPTION_BOOL, "false"},
                                               {"cores", DEPUTY_OPTION_INT, "4"},
                                               {"verify", DEPUTY_OPTION_FLOAT, "0.5"},
                                               {"precision", DEPUTY_OPTION_STRING, "fp32", "", "fp32|fp16"},
                                               {"device", DEPUTY_OPTION_HANDLE}},
                                   .create = [this](const sdk::Config& config) { return note(config); }});
    Registry registry;
    DEPUTY_TRY(registry.add_backend(&table));
    const Status status = create_delegate(nullptr, choice, 1, registry).status();
    return message_of(status).ends_with("noted") ? Status() : status;
  }

  Status start(const std::string& text, uint32_t flags = 0) { return start(must(parse_backend_list(text))[0], flags); }

  sdk::Created note(const sdk::Config& config) {
    seen_ = format("{} {} {} {}", config.flag("fast"), config.integer("cores"), config.real("verify"),
                   config.text("precision"));
    for (const DeputyOptionValue* extra : config.all().subspan(5)) seen_ += format(" {}={}", extra->name, extra->text);
    handle_ = config.handle("device");
    return Error("noted");
  }

  std::string seen_;
  void* handle_ = nullptr;
};

TEST_F(Options, HaveTypesAndDefaults) {
  ASSERT_OK(start("probe"));
  EXPECT_EQ(seen_, "false 4 0.5 fp32");
  ASSERT_OK(start("probe:precision=fp16:fast=True:cores=-2:plugin.verify=1e-3:min_nodes=3"));
  EXPECT_EQ(seen_, "true -2 0.001 fp16");
}

TEST_F(Options, AHandleComesOnlyFromAProgram) {
  int device = 0;
  ASSERT_OK(start(BackendChoice{"probe", {{.name = "device", .handle = &device}}}));
  EXPECT_EQ(handle_, &device);
  EXPECT_ERROR(start("probe:device=0x1000"), "only a program can give");
}

TEST_F(Options, AnUnknownOneListsTheKnownOrPassesThrough) {
  EXPECT_ERROR(
      start("probe:speed=11"),
      "no option 'speed'; known options: fast, cores, verify, precision, device, required, max_partitions, min_nodes");
  ASSERT_OK(start("probe:speed=11", DEPUTY_BACKEND_ANY_OPTIONS));
  EXPECT_EQ(seen_, "false 4 0.5 fp32 speed=11");
}

TEST_F(Options, AWrongValueSaysWhatIsWanted) {
  EXPECT_ERROR(start("probe:fast=maybe"), "backend 'probe': option 'fast' is 'maybe', but must be true or false");
  EXPECT_ERROR(start("probe:cores=2.5"), "must be a whole number");
  EXPECT_ERROR(start("probe:plugin.verify="), "must be a number");
  EXPECT_ERROR(start("probe:precision=int4"), "must be one of fp32, fp16");
  EXPECT_ERROR(start("probe:required=some"), "must be true, false or all");
  EXPECT_ERROR(start("probe:min_nodes=-1"), "0 or more");
  EXPECT_ERROR(start("probe:cores=1:cores=2"), "given twice");
  EXPECT_ERROR(start("probe:verify=often"), "must be once, or a number of invokes");
}

}  // namespace
}  // namespace deputy::test
