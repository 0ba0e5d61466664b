// Takes the place of a plugin whose SDK the build did not find, so that `deputy backends` can say so.
#include "deputy/sdk/backend.h"

namespace {

deputy::Error why() {
  return deputy::Error("Deputy was built without {}: install that, and build it again", DEPUTY_MISSING)
      .with_code(deputy::ErrorCode::unavailable);
}

}  // namespace

DEPUTY_PLUGIN({.name = DEPUTY_ABSENT,
               .version = DEPUTY_VERSION,
               .flags = DEPUTY_BACKEND_ANY_OPTIONS,
               .devices = why,
               .create = [](const deputy::sdk::Config&) { return why(); }})
