#include "deputy/registry/model_extension.h"

#include "deputy/base/abi_errors.h"
#include "deputy/format/writer.h"

namespace deputy {
namespace {

// A Model may have been built or changed in memory, so the file from which it came cannot stand for it.
class WrittenModel : public DeputyModelExtension {
 public:
  explicit WrittenModel(std::shared_ptr<const Model> model)
      : DeputyModelExtension{sizeof(DeputyModelExtension), on_file, on_release_file}, model_(std::move(model)) {}

 private:
  static const void* on_file(const DeputyModelExtension* raw, size_t* size, DeputyError* error) {
    const auto& self = static_cast<const WrittenModel&>(*raw);
    answer_across(error, [&]() -> Status {
      if (self.file_.data() == nullptr) self.file_ = DEPUTY_TRY(write_model(*self.model_));
      return {};
    });
    *size = self.file_.size();
    return self.file_.data();
  }

  static void on_release_file(const DeputyModelExtension* raw) {
    static_cast<const WrittenModel*>(raw)->file_ = AlignedBuffer();
  }

  std::shared_ptr<const Model> model_;
  mutable AlignedBuffer file_;  // calls on one instance never overlap
};

}  // namespace

std::shared_ptr<const DeputyModelExtension> make_model_extension(std::shared_ptr<const Model> model) {
  return model ? std::make_shared<WrittenModel>(std::move(model)) : nullptr;
}

}  // namespace deputy
