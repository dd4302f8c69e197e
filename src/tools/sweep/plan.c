/* Builds the cases of a sweep. A case is the deck with overrides: the user's, then one for each
 * swept key, then one for its folder. */
#include "src/tools/sweep/plan.h"

#include "io/base/text.h"
#include "src/engine/preview.h"
#include "src/tools/sweep/axes.h"
#include "src/tools/sweep/fingerprint.h"
#include "src/tools/sweep/labels.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Planner {
    const char *path;
    int workers;
    Axes axes;
    json_t *files;    /* for fingerprint_make */
    Deck *warned;     /* its keys are the warnings that have been shown */
    char **word;      /* the overrides of the case in hand */
    int given, words; /* those after the given ones are for free() */
    Path root;        /* the sweep's folder, as an absolute path */
} Planner;

static Status add_word(Planner *self, const char *key, const DeckNode *value, Error *error)
{
    AUTO_FREE char *yaml = NULL;
    TRY(label_yaml(value, &yaml, error));
    const char *word = self->word[self->words++] = text_format(error, "%s=%s", key, yaml);
    return word ? STATUS_OK : STATUS_FAILED;
}

static void drop_words(Planner *self)
{
    while (self->words > self->given)
        free(self->word[--self->words]);
}

/* A relative path in an override starts at the working folder, but one in the deck starts at the
 * deck's. Swept values become overrides, so their paths get the deck's folder in front. */
/* NOLINTNEXTLINE(misc-no-recursion): trees are at most DECK_MAX_DEPTH deep */
static void anchor_files(Planner *self, DeckNode *node)
{
    const char *slash = strrchr(self->path, '/');
    if (slash && node->line > 0 && deck_names_file(node) && node->text[0] != '/' &&
        strncmp(node->text, "~/", 2) != 0) {
        const Path path = path_of("%.*s/%s", (int)(slash - self->path), self->path, node->text);
        node->text = deck_keep(self->axes.deck, path.text);
    }
    for (DeckNode *child = node->first; child; child = child->next)
        anchor_files(self, child);
}

static const DeckNode *value_of(const Axes *axes, int key, int number)
{
    return axes->key[key].value[axes_choice(axes, key, number)];
}

/* The list of cases, which is kept in memory, has a copy of each one's values and deck. */
static Status check_memory(const Planner *self, size_t bytes, Error *error)
{
    enum { MOST_MIB = 256 };
    if (bytes * (size_t)self->axes.cases <= (size_t)MOST_MIB << 20)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: sweep: the decks of %d such cases would take more than %d MiB; sweep fewer, "
                "or move long values to input files",
                self->path, self->axes.cases, MOST_MIB);
}

static Status add_member(json_t *record, const char *key, json_t *value, Error *error)
{
    if (json_object_set_new(record, key, value) != 0)
        return FAIL(error, STATUS_FAILED, "out of memory for " CASES_NAME);
    return STATUS_OK;
}

static Status name_case(const Planner *self, Cases *cases, Error *error)
{
    const int number = cases->count++;
    Case *item = &cases->at[number];
    /* The name comes first in the list, but is made from the parameters. */
    *item = (Case){json_pack("{sn s{}}", "name", "parameters"), .state = CASE_PENDING};
    json_t *parameters = case_parameters(item);
    size_t bytes = 0;
    for (int k = 0; k < self->axes.keys; k++) {
        const char *key = self->axes.key[k].path;
        TRY(label_add(parameters, key, value_of(&self->axes, k, number), error));
        bytes += strlen(key) + strlen(json_text_at(parameters, key, ""));
    }
    TRY(check_memory(self, bytes, error));
    char text[CASE_NAME_TEXT];
    label_name(parameters, text);
    return add_member(item->record, "name", json_from_text(text), error);
}

static Status refuse_duplicates(const Planner *self, const Cases *cases, Error *error)
{
    json_auto_t *seen = json_object();
    const char *twice = NULL; /* the first in alphabetical order */
    for (int i = 0; i < cases->count; i++) {
        const char *name = case_name(&cases->at[i]);
        if (json_object_get(seen, name) && (!twice || strcmp(name, twice) < 0))
            twice = name;
        TRY(add_member(seen, name, json_null(), error));
    }
    if (!twice)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT, "%s: sweep: the case %s comes twice", self->path, twice);
}

/* The deck may be valid only with a case's values, so output.dir is read from the first case. */
static Status find_folder(Planner *self, Cases *cases, Error *error)
{
    AUTO_CONFIG Config *config = NULL;
    TRY(config_load(self->path, self->words, self->word, &config, error));
    cases->dir = path_of("%s", config->output.dir);
    for (size_t end = strlen(cases->dir.text); end > 1 && cases->dir.text[end - 1] == '/';)
        cases->dir.text[--end] = '\0';
    char here[PATH_MAX];
    if (cases->dir.text[0] == '/')
        self->root = cases->dir;
    else if (getcwd(here, sizeof here))
        self->root = path_of("%s/%s", here, cases->dir.text);
    else
        return file_failure(".", "find the working folder", error);
    return STATUS_OK;
}

static void warn_once(const Planner *self, const char *text)
{
    if (deck_child(deck_root(self->warned), text))
        return;
    deck_add(self->warned, deck_root(self->warned), text, DECK_NULL, NULL);
    fprintf(stderr, "curlew: warning: %s\n", text);
}

/* Reading the initial values through is slow, so it is done once, and again for each new file. */
static Status check_case(Planner *self, const Config *config, Cases *cases, json_t *record,
                         Error *error)
{
    const int workers = self->workers ? self->workers : 1;
    const size_t known = json_object_size(self->files);
    Preview preview;
    char fingerprint[FINGERPRINT_TEXT];
    TRY(check_memory(self, strlen(config->text), error));
    TRY(preview_run(config, workers, false, &preview, error));
    TRY(fingerprint_make(config->text, true, self->files, fingerprint, error));
    if (record == cases->at[0].record || json_object_size(self->files) > known)
        TRY(preview_run(config, workers, true, &preview, error));
    const char *text;
    for (int i = 0; (text = startup_warning(config, &preview.warnings, i)); i++)
        warn_once(self, text);
    const int standby = config->parallel.standby;
    cases->ranks = (int)max64(cases->ranks, workers + (standby > 0 ? standby + 1 : 0));
    cases->threads = (int)max64(cases->threads, config->parallel.threads);
    TRY(add_member(record, "fingerprint", json_from_text(fingerprint), error));
    TRY(fingerprint_make(config->text, false, self->files, fingerprint, error));
    TRY(add_member(record, "inputs", json_from_text(fingerprint), error));
    return add_member(record, "deck", json_from_text(config->text), error);
}

static Status resolve_case(Planner *self, Cases *cases, int number, Error *error)
{
    const Case *item = &cases->at[number];
    for (int k = 0; k < self->axes.keys; k++)
        TRY(add_word(self, self->axes.key[k].path, value_of(&self->axes, k, number), error));
    if (number == 0)
        TRY(find_folder(self, cases, error));
    const Path dir = path_of("%s/%s", self->root.text, case_name(item));
    TRY(add_word(self, "output.dir", &(DeckNode){DECK_SCALAR, .text = dir.text}, error));
    AUTO_CONFIG Config *config = NULL;
    TRY(config_load(self->path, self->words, self->word, &config, error));
    return check_case(self, config, cases, item->record, error);
}

/* Names the case in the error. The deck reader takes a swept value to have come from the command
 * line, so that place is replaced by the key's place in the `sweep` section. */
static Status locate_error(const Planner *self, const Cases *cases, int number, Error *error)
{
    static const char typed[] = "command line: ";
    const Error cause = *error;
    const char *rest = cause.message + strlen(typed);
    const bool overridden = strncmp(cause.message, typed, strlen(typed)) == 0;
    for (int k = 0; overridden && k < self->axes.keys; k++) {
        const SweptKey *key = &self->axes.key[k];
        const size_t length = strlen(key->path);
        char where[DECK_WHERE];
        if (deck_paths_match(deck_root(self->axes.deck), key->path, rest, length) &&
            strchr(".:", rest[length]))
            error_set(error, cause.status, "%s%s", deck_where(self->axes.deck, key->node, where),
                      rest + length);
    }
    return error_context(error, "case %d of %d (%s)", number + 1, cases->count,
                         case_name(&cases->at[number]));
}

static Status plan(Planner *self, int overrides, char *const *override, Cases *cases, Error *error)
{
    Axes *axes = &self->axes;
    TRY(axes_read(self->path, overrides, override, axes, error));
    self->files = json_object();
    self->warned = deck_create("warnings", error);
    cases->at = allocate((size_t)axes->cases, sizeof *cases->at, error);
    if (!self->warned || !cases->at)
        return STATUS_FAILED;
    while (cases->count < axes->cases)
        TRY(name_case(self, cases, error));
    TRY(refuse_duplicates(self, cases, error));
    for (const SweptKey *key = axes->key; key < axes->key + axes->keys; key++)
        for (int i = 0; i < key->count; i++)
            anchor_files(self, key->value[i]);
    TRY(deck_check(axes->deck, error));
    for (int number = 0; number < cases->count; number++) {
        const Status status = resolve_case(self, cases, number, error);
        drop_words(self);
        if (status != STATUS_OK)
            return locate_error(self, cases, number, error);
    }
    return STATUS_OK;
}

Status plan_cases(const char *path, int overrides, char *const *override, int workers, Cases *cases,
                  Error *error)
{
    *cases = (Cases){0};
    Planner self = {.path = path, .workers = workers};
    struct stat about;
    if (stat(self.path, &about) == 0 && S_ISFIFO(about.st_mode))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: the deck is read for each case, so it must be a file and not a pipe",
                    self.path);
    self.word = allocate((size_t)overrides + MAX_SWEPT_KEYS + 1, sizeof(char *), error);
    if (!self.word)
        return error->status;
    for (int i = 0; i < overrides; i++)
        if (!axes_take_override(override[i]))
            self.word[self.given++] = override[i];
    self.words = self.given;
    const Status status = plan(&self, overrides, override, cases, error);
    axes_free(&self.axes);
    free((void *)self.word);
    json_decref(self.files);
    deck_free(self.warned);
    return status;
}
