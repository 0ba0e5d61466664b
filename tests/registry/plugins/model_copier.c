/* A backend in plain C that uses DEPUTY_EXTENSION_MODEL. It claims nothing, and writes the model to the file `to`. */
#include <stdio.h>
#include <stdlib.h>

#include "deputy/abi/host_extensions.h"

typedef struct Instance {
  const DeputyModelExtension* model;
  char path[1024];
} Instance;

static DeputyStatus fail(DeputyError* error, const char* message) {
  error->report(error, message);
  return DEPUTY_FAILED;
}

static DeputyStatus create(void* user_data, const DeputyConfig* config, void** handle, DeputyError* error) {
  (void)user_data;
  const DeputyModelExtension* model = NULL;
  if (DEPUTY_HAS_FIELD(config, DeputyConfig, extension) && config->extension != NULL) {
    if (config->extension(config, "vendor.unknown") != NULL) return fail(error, "the host answers to any name");
    model = config->extension(config, DEPUTY_EXTENSION_MODEL);
  }
  if (model == NULL) return fail(error, "the host offers no model");
  Instance* instance = malloc(sizeof(Instance));
  if (instance == NULL) return DEPUTY_FAILED;
  instance->model = model;
  snprintf(instance->path, sizeof instance->path, "%s", config->options[0]->text);
  *handle = instance;
  return DEPUTY_OK;
}

/* The config is gone by now. The file is asked for twice, to show that it comes back after a release. */
static DeputyStatus claim(void* handle, DeputyClaim* round, DeputyError* error) {
  (void)round;
  const Instance* instance = handle;
  const DeputyModelExtension* model = instance->model;
  size_t size = 0;
  if (model->file(model, &size, error) == NULL) return DEPUTY_FAILED;
  model->release_file(model);
  const void* file = model->file(model, &size, error);
  if (file == NULL) return DEPUTY_FAILED;
  if ((uintptr_t)file % 16 != 0) return fail(error, "the file is misaligned");
  FILE* copy = fopen(instance->path, "wb");
  if (copy == NULL) return fail(error, "cannot open the copy");
  const size_t written = fwrite(file, 1, size, copy);
  return fclose(copy) == 0 && written == size ? DEPUTY_OK : fail(error, "cannot write the copy");
}

static DeputyStatus compile(void* handle, DeputyCompile* request, void** program, DeputyError* error) {
  (void)handle;
  (void)request;
  (void)program;
  return fail(error, "it claims nothing");
}

static DeputyStatus run(void* program, DeputyRun* call, DeputyError* error) {
  (void)program;
  (void)call;
  return fail(error, "it claims nothing");
}

static const DeputyOption kTo = {.struct_size = sizeof(DeputyOption), .name = "to", .type = DEPUTY_OPTION_STRING};
static const DeputyOption* const kOptions[] = {&kTo};

static const DeputyBackend kBackend = {
    .struct_size = sizeof(DeputyBackend),
    .abi_version = DEPUTY_ABI_VERSION,
    .name = "model_copier",
    .option_count = 1,
    .options = kOptions,
    .create = create,
    .claim = claim,
    .compile = compile,
    .run = run,
    .release = free,
    .destroy = free,
};

const DeputyBackend* deputy_plugin_backend(void) { return &kBackend; }
