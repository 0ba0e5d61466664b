/* How a backend tells the checks that some of its results are less accurate than they ask by default. C99; the rules of
 * plugin.h hold here too. DeputyBackend.extension returns the table. Every report of a check prints what it widens. */
#ifndef DEPUTY_ABI_TOLERANCE_EXTENSION_H
#define DEPUTY_ABI_TOLERANCE_EXTENSION_H

#include "deputy/abi/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DEPUTY_EXTENSION_TOLERANCES "deputy.tolerances"

typedef struct DeputyTolerance {
  size_t struct_size;
  const char* op; /* a builtin's name such as "EXP", or that of a custom operator that Deputy defines */
  int32_t type;   /* of the result, numbered as in DeputyTensor */
  double bound;   /* in steps for an integer type; for a float, a share of the larger of 1 and the result's size */
} DeputyTolerance;

typedef struct DeputyToleranceExtension {
  size_t struct_size;
  size_t tolerance_count;
  const DeputyTolerance* const* tolerances;
} DeputyToleranceExtension;

#ifdef __cplusplus
}
#endif

#endif /* DEPUTY_ABI_TOLERANCE_EXTENSION_H */
