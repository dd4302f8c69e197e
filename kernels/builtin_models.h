/* The built-in models. kernels/models/NAME.c defines curlew_model_NAME. */
#ifndef CURLEW_BUILTIN_MODELS_H
#define CURLEW_BUILTIN_MODELS_H

#include <curlew/model.h>

const CurlewModel *model_at(int index);           /* in alphabetical order; NULL past the last */
const CurlewModel *model_named(const char *name); /* NULL if there is none */

#endif
