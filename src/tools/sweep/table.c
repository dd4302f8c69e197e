/* Writes sweep.csv, and prints the state of a sweep's cases. */
#include "src/tools/sweep/table.h"

#include "io/base/quote.h"
#include "io/import/csv.h"
#include "src/output/lease.h"
#include "src/output/names.h"
#include "src/tools/sweep/array.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static Status read_last_row(Csv *csv, Deck *last, Error *error)
{
    CsvRow row;
    CsvPlace place = csv_tell(csv), next = place;
    TRY(csv_next(csv, &row, error));
    while (row.cells) {
        place = next;
        next = csv_tell(csv);
        TRY(csv_next(csv, &row, error));
    }
    TRY(csv_seek(csv, place, error));
    TRY(csv_next(csv, &row, error));
    enum { AFTER_STEP_AND_TIME = 2 };
    const CsvFormat *format = csv_format(csv);
    for (int i = AFTER_STEP_AND_TIME; row.cells && format->names && i < format->columns; i++)
        deck_add(last, deck_root(last), csv_plain(format->names[i]), DECK_SCALAR, row.cells[i]);
    return deck_check(last, error);
}

/* A history that has been deleted or damaged gives a warning, and empty cells in its row. */
static Status read_diagnostics(const Cases *cases, Case *item, Error *error)
{
    item->last = deck_create(HISTORY_NAME, error);
    if (!item->last)
        return error->status;
    Csv *csv = NULL;
    Error failure;
    if (csv_open(case_path(cases, item, HISTORY_NAME).text, &csv, &failure) != STATUS_OK ||
        read_last_row(csv, item->last, &failure) != STATUS_OK)
        fprintf(stderr, "curlew: warning: %s\n", failure.message);
    csv_close(csv);
    return STATUS_OK;
}

/* Letter case tells columns apart. `map` may be NULL. */
static const DeckNode *find_column(const DeckNode *map, const char *name)
{
    const DeckNode *entry = map ? map->first : NULL;
    while (entry && strcmp(entry->key, name) != 0)
        entry = entry->next;
    return entry;
}

/* Cases may differ in their diagnostics, as when the model or its probes are swept. */
static Status gather_columns(Cases *cases, Deck *columns, Error *error)
{
    for (Case *item = cases->at; item < cases->at + cases->count; item++) {
        if (item->state != CASE_COMPLETE)
            continue;
        if (!item->last)
            TRY(read_diagnostics(cases, item, error));
        for (const DeckNode *cell = deck_root(item->last)->first; cell; cell = cell->next)
            if (!find_column(deck_root(columns), cell->key))
                deck_add(columns, deck_root(columns), cell->key, DECK_NULL, NULL);
    }
    return deck_check(columns, error);
}

static void put_cell(FILE *stream, const char *text)
{
    fputc(',', stream);
    csv_text(stream, text ? text : "");
}

/* Writes the heading if `item` is NULL. */
static void put_row(FILE *stream, json_t *keys, const DeckNode *columns, const Case *item)
{
    csv_text(stream, item ? case_name(item) : "case");
    const char *key;
    json_t *value;
    json_object_foreach (keys, key, value)
        put_cell(stream, item ? json_text_at(case_parameters(item), key, "") : key);
    put_cell(stream, item ? case_state_names[item->state] : "status");
    put_cell(stream, item ? case_outcome(item, "step").text : "step");
    put_cell(stream, item ? case_outcome(item, "time").text : "time");
    const DeckNode *last = item && item->last ? deck_root(item->last) : NULL;
    for (const DeckNode *column = columns->first; column; column = column->next) {
        const DeckNode *cell = find_column(last, column->key);
        put_cell(stream, !item ? column->key : cell ? cell->text : NULL);
    }
    put_cell(stream, item ? case_outcome(item, "digest").text : "digest");
    put_cell(stream, item ? case_outcome(item, "message").text : "message");
    fputc('\n', stream);
}

Status table_write(Cases *cases, Error *error)
{
    AUTO_DECK Deck *columns = deck_create(SWEEP_TABLE_NAME, error);
    TRY(columns ? gather_columns(cases, columns, error) : error->status);
    Draft draft;
    TRY(draft_open(&draft, path_of("%s/" SWEEP_TABLE_NAME, cases->dir.text).text, error));
    json_t *keys = case_parameters(cases->at);
    put_row(draft.stream, keys, deck_root(columns), NULL);
    for (int i = 0; i < cases->count; i++)
        put_row(draft.stream, keys, deck_root(columns), &cases->at[i]);
    return draft_publish(&draft, true, error);
}

void table_show_counts(const Cases *cases)
{
    int count[CASE_STATES] = {0};
    for (int i = 0; i < cases->count; i++)
        count[cases->at[i].state]++;
    printf("%s: %d case%s", cases->dir.text, cases->count, cases->count == 1 ? "" : "s");
    const char *joint = ": ";
    for (CaseState state = 0; state < CASE_STATES; state++)
        if (count[state] > 0) {
            printf("%s%d %s", joint, count[state], case_state_names[state]);
            joint = ", ";
        }
    putchar('\n');
    fflush(stdout);
}

static bool counts_steps(const Case *item)
{
    const char *text = json_text_at(item->record, "deck", "");
    AUTO_DECK Deck *deck = NULL;
    Error ignored;
    return deck_parse(CASE_DECK_NAME, text, strlen(text), &deck, &ignored) == STATUS_OK &&
           deck_text(deck_child(deck_root(deck), "time"), "steps");
}

static const char *swept_steps(const Case *item)
{
    const char *key;
    json_t *value;
    json_object_foreach (case_parameters(item), key, value)
        if (strcasecmp(key, "time.steps") == 0)
            return json_text_at(case_parameters(item), key, "");
    return "";
}

/* Cases that were given different numbers of steps are meant to differ, and are not compared. */
void table_warn_of_end_times(const Cases *cases)
{
    const Case *first = NULL;
    double earliest = INFINITY, latest = 0;
    for (const Case *item = cases->at; item < cases->at + cases->count; item++) {
        if (item->state != CASE_COMPLETE ||
            (first && strcmp(swept_steps(item), swept_steps(first)) != 0))
            continue;
        first = first ? first : item;
        const double time = json_number_at(item->summary, "time", 0);
        earliest = fmin(earliest, time);
        latest = fmax(latest, time);
    }
    if (first && latest > earliest * (1 + 1e-5) && counts_steps(first))
        fprintf(stderr,
                "curlew: warning: the cases end at different times, from t = %.6g to %.6g, since "
                "their time steps differ. To compare them at one time, give time.end in place of "
                "time.steps\n",
                earliest, latest);
}

static void show_step(const Cases *cases, const Case *item)
{
    json_auto_t *status = NULL;
    Error ignored;
    (void)json_read(case_path(cases, item, STATUS_NAME).text, &status, &ignored);
    const Path step = json_display_at(status, "step", "");
    if (*step.text)
        printf("  at step %s", step.text);
}

void table_show_case(const Cases *cases, const Case *item)
{
    printf("%-8s  %s", case_state_names[item->state], case_name(item));
    if (item->state == CASE_RUNNING || item->state == CASE_STOPPED)
        show_step(cases, item);
    else if (item->state == CASE_LOST)
        printf("  see %s", case_path(cases, item, CASE_LOG_NAME).text);
    else if (*case_outcome(item, "message").text)
        printf("  %s", case_outcome(item, "message").text);
    putchar('\n');
    fflush(stdout);
}

/* Of many cases, only those that are running or have met trouble. */
static void show_notable(const Cases *cases)
{
    enum { ALL_SHOWN = 24 };
    for (const Case *item = cases->at; item < cases->at + cases->count; item++)
        if (cases->count <= ALL_SHOWN ||
            (item->state != CASE_COMPLETE && item->state != CASE_PENDING))
            table_show_case(cases, item);
}

Status table_follow(const char *dir, bool watch, Error *error)
{
    enum { SECONDS_BETWEEN_QUERIES = 10 }; /* Slurm's controller serves the whole site */
    AUTO(cases_free) Cases cases = {0};
    TRY(cases_read(dir, &cases, error));
    long job = 0;
    for (bool busy = true; busy;) {
        job = array_in_queue(dir);
        busy = watch && (job || lease_any_live(dir));
        for (int i = 0; i < cases.count; i++)
            if (case_is_due(&cases.at[i]))
                case_inspect(&cases, &cases.at[i]);
        table_show_counts(&cases);
        if (busy)
            sleep(job ? SECONDS_BETWEEN_QUERIES : 1);
    }
    if (job)
        printf("job array %ld is in Slurm's queue\n", job);
    show_notable(&cases);
    return STATUS_OK;
}
