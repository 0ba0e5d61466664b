/* What a host may offer to a backend through DeputyConfig.extension. C99; the rules of plugin.h hold here too.
 *
 * An older host's DeputyConfig ends before that field, and any host may lack an extension. So ask like this:
 *
 *   const DeputyModelExtension* model = NULL;
 *   if (DEPUTY_HAS_FIELD(config, DeputyConfig, extension) && config->extension != NULL)
 *     model = config->extension(config, DEPUTY_EXTENSION_MODEL);
 *
 * An instance may keep the table, though not the config, and use it inside any of the host's calls on that instance.
 */
#ifndef DEPUTY_ABI_HOST_EXTENSIONS_H
#define DEPUTY_ABI_HOST_EXTENSIONS_H

#include "deputy/abi/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Extension: the whole model, for a backend whose compiler reads .tflite files ---- */

#define DEPUTY_EXTENSION_MODEL "deputy.model"

typedef struct DeputyModelExtension {
  size_t struct_size;
  /* The interpreter's model as a .tflite file, aligned to 16 bytes. Its subgraphs, nodes and tensors have the indices
   * that a DeputyGraph shows, but its bytes need not be those of the user's file. It is valid until release_file, or
   * until the instance is destroyed. Null, with the cause reported, if the host cannot make it. */
  const void* (*file)(const struct DeputyModelExtension* self, size_t* size, DeputyError* error);
  /* Lets the host free the file, which may be a copy of all the weights. The backend can ask for it again. */
  void (*release_file)(const struct DeputyModelExtension* self);
} DeputyModelExtension;

#ifdef __cplusplus
}
#endif

#endif /* DEPUTY_ABI_HOST_EXTENSIONS_H */
