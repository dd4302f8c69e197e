/* The promises that hold for any deck and overrides. */
#pragma once

#include "fuzz.h"
#include "src/engine/cost.h"
#include "src/tools/sweep/axes.h"

#include <string.h>

/* An expression that the deck's reader took can be evaluated. */
static inline void try_expression(const FieldSpec *spec, const Grid *grid)
{
    if (!spec->expression || spec->fed)
        return;
    Field *field = NULL;
    Error error;
    double values[3];
    REQUIRE(field_open(spec, grid, &field, &error) == STATUS_OK, error.message);
    REQUIRE(field_read(field, box_run(grid_box(grid), 0, 3), 1, 0, values, &error) == STATUS_OK,
            error.message);
    field_close(field);
}

/* A resolved deck resolves to itself, and may resume a run of the deck that it came from. */
static inline void try_config(const Config *config)
{
    Config *again = NULL;
    Error error;
    REQUIRE(config_parse("again", config->text, 0, NULL, &again, &error) == STATUS_OK,
            error.message);
    REQUIRE(strcmp(again->text, config->text) == 0, again->text);
    config_free(again);
    REQUIRE(config_check_resume(config, config->text, &error) == STATUS_OK, error.message);
    for (int i = 0; i < MAX_FIELDS; i++)
        try_expression(&config->initial[i], &config->setup.grid);
    for (int i = 0; i < MAX_PARAMETERS; i++)
        try_expression(&config->input[i], &config->setup.grid);
    const Status cut = cost_check(config, 6, &error);
    REQUIRE(cut == STATUS_OK || cut == STATUS_BAD_INPUT, error.message);
}

static inline void try_sweep(const char *path, int overrides, char *const *override)
{
    Axes axes = {0};
    Error error;
    if (axes_read(path, overrides, override, &axes, &error) == STATUS_OK)
        for (int k = 0; k < axes.keys; k++)
            REQUIRE(axes.cases <= MAX_CASES &&
                        axes.key[k].value[axes_choice(&axes, k, axes.cases - 1)],
                    axes.key[k].path);
    axes_free(&axes);
}

static inline void try_deck(const char *text, size_t length, int overrides, char *const *override)
{
    Deck *deck = NULL;
    Error error;
    Status status = deck_parse("sample", text, length, &deck, &error);
    for (int i = 0; i < overrides && status == STATUS_OK; i++)
        status = deck_override(deck, override[i], &error);
    const DeckNode *model = deck ? deck_child(deck_root(deck), "model") : NULL;
    const bool sweeps = deck && deck_child(deck_root(deck), "sweep");
    /* These would be compiled and run. */
    const bool has_code =
        deck_child(model, "file") || deck_child(model, "code") || deck_child(model, "equations");
    deck_free(deck);
    Config *config = NULL;
    if (status == STATUS_OK && !has_code) {
        char *ended = strndup(text, length);
        status = config_parse("sample", ended, overrides, override, &config, &error);
        free(ended);
    }
    REQUIRE(status == STATUS_OK || status == STATUS_BAD_INPUT, error.message);
    if (config)
        try_config(config);
    config_free(config);
    if (sweeps)
        try_sweep(fuzz_file(text, length, length), overrides, override);
}
