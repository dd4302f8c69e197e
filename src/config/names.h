/* Reports an unknown name with a spelling hint, and finds a built-in model by its name. */
#pragma once

#include "kernels/builtin_models.h"

/* Says that `word` is no such `what`, and offers the nearest name or else all of them. */
Status name_unknown(const char *what, const char *word, const char *const *names, int count,
                    Error *error);

Status name_model(const char *word, Precision precision, Model *model, Error *error);
