/* The built-in models, which are the files in kernels/models. */
#pragma once

#include "kernels/plan/model.h"

const char *builtin_name(int index); /* in alphabetical order; NULL past the last */

typedef enum Precision { PRECISION_DEFAULT = -1, PRECISION_SINGLE, PRECISION_DOUBLE } Precision;

/* In `precision` if the model has that, and else in its other. False if there is no such model. */
bool builtin_model(const char *name, Precision precision, Model *model);
