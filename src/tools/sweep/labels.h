/* The text of a sweep's values, in its table and in the names of its folders. A name depends on the
 * case's own values alone, so that adding or reordering values moves no results. */
#pragma once

#include "io/base/json.h"
#include "io/deck/deck.h"

/* A value as YAML on one line, for free(). */
Status label_yaml(const DeckNode *value, char **text, Error *error);

/* Adds `key` to `parameters`, with a constant as its number and other text as it is. */
Status label_add(json_t *parameters, const char *key, const DeckNode *value, Error *error);

/* "cells=64x32,viscosity=0.01". A hash follows if anything had to be left out. */
enum { CASE_NAME_TEXT = 160 };
void label_name(json_t *parameters, char text[CASE_NAME_TEXT]);
