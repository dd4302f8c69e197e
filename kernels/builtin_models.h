/* The built-in models. kernels/models/NAME.c defines curlew_model_NAME. */
#pragma once

#include <curlew/model.h>

const CurlewModel *model_at(int index);           /* in alphabetical order; NULL past the last */
const CurlewModel *model_named(const char *name); /* NULL if there is none */
