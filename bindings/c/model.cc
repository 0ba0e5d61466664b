#include "model.h"

#include "deputy/format/reader.h"
#include "reporter.h"

using deputy::Result;
using deputy::c::value_or;

const char* TfLiteVersion() { return "2.19.0+deputy." DEPUTY_VERSION; }

const char* TfLiteExtensionApisVersion() { return TfLiteVersion(); }

int TfLiteSchemaVersion() { return 3; }

TfLiteModel* TfLiteModelCreate(const void* data, size_t size) {
  return TfLiteModelCreateWithErrorReporter(data, size, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateWithErrorReporter(const void* data, size_t size, DeputyErrorReporter reporter,
                                                void* user_data) {
  return value_or<TfLiteModel*>(nullptr, {reporter, user_data}, [&]() -> Result<TfLiteModel*> {
    DEPUTY_REQUIRE(data != nullptr, "the model's data is null");
    auto model = DEPUTY_TRY(deputy::read_model({static_cast<const std::byte*>(data), size}));
    return new TfLiteModel{std::move(model)};
  });
}

TfLiteModel* TfLiteModelCreateFromFile(const char* path) {
  return TfLiteModelCreateFromFileWithErrorReporter(path, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateFromFileWithErrorReporter(const char* path, DeputyErrorReporter reporter,
                                                        void* user_data) {
  return value_or<TfLiteModel*>(nullptr, {reporter, user_data}, [&]() -> Result<TfLiteModel*> {
    DEPUTY_REQUIRE(path != nullptr, "the model's path is null");
    auto model = DEPUTY_TRY(deputy::load_model(path));
    return new TfLiteModel{std::move(model)};
  });
}

void TfLiteModelDelete(TfLiteModel* model) { delete model; }
