/* Finds model.solid in a deck that a run has stored, for drawing it. */
#pragma once

#include "io/deck/deck.h"
#include "src/config/config.h"

/* The constant that model.solid becomes. */
#define SOLID_CONSTANT "model_solid_"

/* Gives a Config that has only the constants and the grid, or NULL if the deck has no solid. Its
 * model is never built or loaded. The deck is changed. */
Status config_read_solid(Deck *stored, Config **config, Error *error);
