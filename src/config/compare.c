/* Compares a deck with the one in a checkpoint, to decide whether a run may go on from it. The
 * stored deck is resolved again, so that both have the same defaults and spelling and can be
 * compared as trees. */
#include "src/config/reader.h"

#include "io/base/file.h"
#include "io/expr/expr.h"

#include <stdio.h>
#include <string.h>

enum { VALUE_TEXT = 300 };

/* The entries of one key in the two decks. Either may be NULL. */
typedef struct Change {
    const char *section, *key;
    const DeckNode *now, *before;
    ChangeListener *notify; /* if set, it is called for each change, and the search goes on */
    void *context;
} Change;

/* A checkpoint's deck. If the model's source has changed, `config` is NULL: only the old source
 * could resolve the old deck, and opening a checkpoint must not run code. */
typedef struct Stored {
    Deck *deck;
    Config *config;
    int changed_line; /* the first at which the model's source differs, or 0 */
} Stored;

static void stored_free(Stored *stored)
{
    deck_free(stored->deck);
    config_free(stored->config);
}

static const DeckNode *root_of(const Config *config)
{
    return deck_root(config->resolved);
}

static const DeckNode *section_of(const DeckNode *root, SectionIndex index)
{
    return deck_child(root, schema[index].name);
}

/* Input files are compared by base name, so that a run can move to another machine. */
/* NOLINTNEXTLINE(misc-no-recursion): trees are at most DECK_MAX_DEPTH deep */
static bool same_tree(const DeckNode *a, const DeckNode *b)
{
    if (!a || !b || a->kind != b->kind || a->count != b->count)
        return a == b;
    if (a->text && deck_names_file(a))
        return strcmp(basename(a->text), basename(b->text)) == 0;
    if (a->text)
        return strcmp(a->text, b->text) == 0;
    for (a = a->first, b = b->first; a && b; a = a->next, b = b->next)
        if ((a->key && strcmp(a->key, b->key) != 0) || !same_tree(a, b))
            return false;
    return true;
}

static const char *describe(const char *key, const DeckNode *node, char text[VALUE_TEXT])
{
    AUTO_FREE char *yaml = NULL;
    Error ignored;
    if (!node || deck_emit(node, 0, &yaml, &ignored) != STATUS_OK)
        return !strcmp(key, "precision")    ? "single"
               : !strcmp(key, "subnormals") ? "keep"
                                            : "not set";
    snprintf(text, VALUE_TEXT, "%.*s", (int)strcspn(yaml, "\n"), yaml);
    return text;
}

static Path describe_change(const Change *change, const char *source)
{
    char now[VALUE_TEXT], before[VALUE_TEXT];
    return path_of("%s%s%s is %s, but %s was written with %s", change->section,
                   *change->key ? "." : "", change->key, describe(change->key, change->now, now),
                   source, describe(change->key, change->before, before));
}

/* An empty `key` stands for the whole section. */
static bool differs(const Config *now, const DeckNode *before, SectionIndex index, const char *key,
                    bool expression, Change *change)
{
    const DeckNode *entry[2];
    for (int i = 0; i < 2; i++) {
        const DeckNode *section = section_of(i ? before : root_of(now), index);
        entry[i] = *key ? deck_child(section, key) : section;
        if (!entry[i] && index == SECTION_BOUNDARY)
            entry[i] = deck_child(section, "all");
    }
    *change =
        (Change){schema[index].name, key, entry[0], entry[1], change->notify, change->context};
    const bool texts = expression && entry[0] && entry[1] && entry[0]->text && entry[1]->text;
    if (same_tree(entry[0], entry[1]) ||
        (texts && expr_same(entry[0]->text, entry[1]->text, now->constants)))
        return false;
    if (change->notify)
        change->notify(change->context, describe_change(change, "the checkpoint").text);
    return !change->notify;
}

static bool parameters_differ(const Config *now, const DeckNode *before, bool flags_only,
                              Change *change)
{
    for (const CurlewParameter *parameter = now->model->parameters; parameter->name; parameter++) {
        const CurlewType type = parameter->type;
        if ((!flags_only || type == CURLEW_FLAG) &&
            differs(now, before, SECTION_MODEL, parameter->name,
                    curlew_type_is_field(type) || type == CURLEW_SIGNAL, change))
            return true;
    }
    return false;
}

static bool section_differs(const Config *now, const DeckNode *before, SectionIndex index,
                            Change *change)
{
    if (index == SECTION_SOURCES)
        return differs(now, before, index, "", false, change);
    const Key *keys = schema[index].keys;
    int first = 0, end = 0;
    while (keys[end].name)
        end++;
    if (index == SECTION_BOUNDARY) {
        const bool uniform = deck_child(section_of(root_of(now), index), "all") &&
                             deck_child(section_of(before, index), "all");
        first = uniform ? 0 : 1;
        end = 1 + 2 * now->setup.grid.dims;
        if (now->typed && differs(now, before, index, keys[1 + FACE_SOLID].name, false, change))
            return true;
    }
    for (const Key *key = keys + first; key < keys + end; key++) {
        const bool is_parameter =
            index == SECTION_MODEL && model_parameter(now->model, key->name) >= 0;
        if (!key->resumable && !is_parameter &&
            differs(now, before, index, key->name, false, change))
            return true;
    }
    return false;
}

/* A constant counts where it is used, so one that gives only time.end may change on a resume. */
static bool constants_differ(const Config *now, const DeckNode *before, bool resumable,
                             Change *change)
{
    const char *name[2 * DECK_MAX_KEYS];
    const int count = constants_list_used(before, resumable, name,
                                          constants_list_used(root_of(now), resumable, name, 0));
    for (int i = 0; i < count; i++)
        if (differs(now, before, SECTION_CONSTANTS, name[i], true, change))
            return true;
    return false;
}

static bool problem_differs(const Config *now, const DeckNode *before, Change *change)
{
    if (constants_differ(now, before, false, change) ||
        parameters_differ(now, before, false, change))
        return true;
    for (int index = 0; index < SECTIONS; index++)
        if (!schema[index].resumable && section_differs(now, before, (SectionIndex)index, change))
            return true;
    for (const DeckNode *entry = section_of(root_of(now), SECTION_INITIAL)->first; entry;
         entry = entry->next)
        if (differs(now, before, SECTION_INITIAL, entry->key, true, change))
            return true;
    return false;
}

/* Which of the committed slots, counted in order, lives in `word`; -1 if none does. */
static int word_meaning(const Plan *plan, int word)
{
    for (int slot = 0, committed = 0; slot < plan->slots; slot++) {
        if ((int)plan->slot[slot].word == word)
            return committed;
        committed += plan->slot[slot].word != CURLEW_NO_WORD;
    }
    return -1;
}

static bool says_double(const DeckNode *root)
{
    const char *precision = deck_text(section_of(root, SECTION_MODEL), "precision");
    return precision && strcmp(precision, "double") == 0;
}

/* A plan does not say which key gave it a word. A flag such as `compensated` is the likeliest. */
static bool words_differ(const Config *now, const Config *before, Change *change)
{
    const bool by_word =
        now->model->pinn_cells && (now->model->interface == 1 || !says_double(root_of(before)));
    for (int word = 0; by_word && word < CURLEW_WORDS; word++)
        if (word_meaning(&now->plan, word) != word_meaning(&before->plan, word))
            return parameters_differ(now, root_of(before), true, change) ||
                   problem_differs(now, root_of(before), change);
    return false;
}

static Status refuse_change(const Change *change, const char *remedy, Error *error)
{
    return FAIL(error, STATUS_BAD_INPUT, "%s; %s", describe_change(change, "the checkpoint").text,
                remedy);
}

static Status check_unchanged(const Config *now, const DeckNode *before, SectionIndex index,
                              const char *key, Error *error)
{
    Change change = {0};
    if (differs(now, before, index, key, false, &change))
        return refuse_change(&change, "a run cannot go on with another model or grid size", error);
    return STATUS_OK;
}

/* The first line at which two sources differ, or 0. NULL stands for a built-in model. */
static int changed_line(const char *a, const char *b)
{
    if (!a || !b)
        return a != b;
    int line = 1;
    for (; *a && *a == *b; a++, b++)
        line += *a == '\n';
    return *a == *b ? 0 : line;
}

static Status load_stored(const Config *now, const char *text, Stored *stored, Error *error)
{
    TRY(deck_parse(STORED_DECK, text, strlen(text), &stored->deck, error));
    const DeckNode *root = deck_root(stored->deck);
    TRY(check_unchanged(now, root, SECTION_MODEL, "name", error));
    TRY(check_unchanged(now, root, SECTION_GRID, "cells", error));
    /* The source of navier_stokes is part of Curlew, as that of a built-in model is. */
    stored->changed_line = changed_line(now->is_fluid ? NULL : now->code,
                                        deck_text(section_of(root, SECTION_MODEL), "code"));
    if (stored->changed_line > 0)
        return STATUS_OK;
    TRY(config_resolve_stored(stored->deck, now->model, &stored->config, error));
    Change change = {0};
    if (words_differ(now, stored->config, &change))
        return refuse_change(&change,
                             "that changes what a cell holds, so start a new run, with the "
                             "fields of a snapshot as initial values",
                             error);
    return STATUS_OK;
}

#define ONLY_RESTART "a resume cannot change it, but --restart starts a new run that can"

Status config_check_resume(const Config *config, const char *stored, Error *error)
{
    AUTO(stored_free) Stored before = {0};
    TRY(load_stored(config, stored, &before, error));
    Change change = {0};
    if (before.changed_line > 0 && config->typed)
        return problem_differs(config, deck_root(before.deck), &change)
                   ? refuse_change(&change, ONLY_RESTART, error)
                   : FAIL(error, STATUS_BAD_INPUT,
                          "model.equations: this release writes other code for them than the "
                          "checkpoint has; resume with the run's deck.yaml, which holds that code");
    if (before.changed_line > 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "model.file: the source of %s differs from the checkpoint's, first at line "
                    "%d; " ONLY_RESTART ". The run's deck.yaml holds the old source",
                    config->model->name, before.changed_line);
    if (problem_differs(config, root_of(before.config), &change))
        return refuse_change(&change, ONLY_RESTART, error);
    Error cause;
    if (formulas_check_resume(&config->output.derived, &before.config->output.derived, &cause) ||
        formulas_check_resume(&config->output.history, &before.config->output.history, &cause))
        return FAIL(
            error, STATUS_BAD_INPUT,
            "%s; give the new expression a new name, so that the output does not mix the two",
            cause.message);
    return STATUS_OK;
}

Status config_check_restart(const Config *config, const char *stored, bool *changed, Error *error)
{
    AUTO(stored_free) Stored before = {0};
    const Status status = load_stored(config, stored, &before, error);
    *changed = !before.config || problem_differs(config, root_of(before.config), &(Change){0});
    return status;
}

Status config_check_averages(const Config *config, const char *stored, Error *error)
{
    AUTO(stored_free) Stored before = {0};
    TRY(load_stored(config, stored, &before, error));
    if (!before.config || problem_differs(config, root_of(before.config), &(Change){0}))
        return FAIL(error, STATUS_BAD_INPUT, "the problem has changed");
    const Averages *now = &config->output.averages, *old = &before.config->output.averages;
    bool same_names = now->of.count == old->of.count;
    for (int i = 0; same_names && i < now->of.count; i++)
        same_names = strcmp(now->of.at[i].name, old->of.at[i].name) == 0;
    if (same_names && now->start == old->start && now->over == old->over)
        return formulas_check_resume(&now->of, &old->of, error);
    const Change change = {
        "output", "averages", deck_child(section_of(root_of(config), SECTION_OUTPUT), "averages"),
        deck_child(section_of(root_of(before.config), SECTION_OUTPUT), "averages")};
    return FAIL(error, STATUS_BAD_INPUT, "%s", describe_change(&change, "the checkpoint").text);
}

void config_list_changes(const Config *config, const char *stored, ChangeListener *notify,
                         void *context)
{
    AUTO(stored_free) Stored before = {0};
    Error ignored;
    (void)load_stored(config, stored, &before, &ignored);
    Change change = {.notify = notify, .context = context};
    if (before.config) {
        problem_differs(config, root_of(before.config), &change);
    } else if (before.changed_line > 0) {
        if (!config->typed)
            notify(context, path_of("model.file differs from the checkpoint's, first at line %d",
                                    before.changed_line)
                                .text);
        problem_differs(config, deck_root(before.deck), &change);
    }
}

/* Whether `now` ends sooner than `before`, or has different output settings. */
static bool gives_less(const Config *now, const Config *before, Change *change)
{
    if (now->time.steps < before->time.steps || now->time.end < before->time.end)
        return differs(now, root_of(before), SECTION_TIME,
                       before->time.steps >= 0 ? "steps" : "end", false, change);
    for (const Key *key = schema[SECTION_OUTPUT].keys; key->name; key++)
        if (strcmp(key->name, "dir") != 0 &&
            differs(now, root_of(before), SECTION_OUTPUT, key->name, false, change))
            return true;
    return constants_differ(now, root_of(before), true, change);
}

Status config_check_repeat(const Config *config, const char *stored, bool finished, Error *error)
{
    AUTO(stored_free) Stored before = {0};
    const Status status = load_stored(config, stored, &before, error);
    if (!before.config)
        return FAIL(error, STATUS_BAD_INPUT, "they are of another model or grid");
    Change change = {0};
    if (problem_differs(config, root_of(before.config), &change) ||
        (finished && gives_less(config, before.config, &change)))
        return FAIL(error, STATUS_BAD_INPUT, "%s", describe_change(&change, "the folder").text);
    return status;
}
