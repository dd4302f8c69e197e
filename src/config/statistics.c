/* Reads output.averages and output.spectra. */
#include "src/config/reader.h"

#include "io/base/text.h"
#include "kernels/reduce/binned_sum.h"

#include <string.h>

enum { MOST_KEYS = 4, MOST_SHELLS = 1 << 22, MOST_SPECTRA = 10000000 };

/* A value that stands alone counts as a list of one. */
static const DeckNode *next_item(const DeckNode *list, const DeckNode *item)
{
    if (list->kind == DECK_LIST)
        return item ? item->next : list->first;
    return item ? NULL : list;
}

/* Reads the keys of FORM_PLAIN into `base`, and checks that the required ones are there. */
static Status read_plain_keys(const Reader *reader, const Key *keys, const DeckNode *map,
                              DeckNode *resolved, void *base)
{
    const char *names[MOST_KEYS];
    int count = 0;
    for (; keys[count].name; count++)
        names[count] = keys[count].name;
    /* check_keys would take `interval` or `end` for a key of another section. */
    for (const DeckNode *entry = map->first; entry; entry = entry->next)
        if (text_position(entry->key, names, count) < 0)
            return refuse_name(reader, entry, "key", entry->key, names, count);
    for (const Key *key = keys; key->name; key++) {
        const DeckNode *node = NULL;
        TRY(find_entry(reader, key, (DeckNode *)map, &node));
        if (node && key->form == FORM_PLAIN)
            TRY(read_plain(reader, key, node, resolved, base));
    }
    return STATUS_OK;
}

/* ---- Averages ---- */

/* So that the order in which a deck lists its averages does not matter. */
static const DeckNode *next_by_name(const DeckNode *map, const DeckNode *last)
{
    const DeckNode *next = NULL;
    for (const DeckNode *entry = map->first; entry; entry = entry->next)
        if (entry->kind != DECK_NULL && (!last || strcmp(entry->key, last->key) > 0) &&
            (!next || strcmp(entry->key, next->key) < 0))
            next = entry;
    return next;
}

static Status read_axes(const Reader *reader, const DeckNode *list, DeckNode *resolved,
                        AxisSet *axes)
{
    static const char *const names[] = {"x", "y", "z"};
    const Grid *grid = &reader->config->setup.grid;
    for (const DeckNode *item = NULL; list && (item = next_item(list, item));) {
        const int axis = item->text ? text_position(item->text, names, grid->dims) : -1;
        if (axis < 0)
            return refuse_value(reader, item,
                                path_of("axes of the %d-D grid, as in [x]", grid->dims).text);
        if (*axes >> axis & 1)
            return REFUSE(reader, item, "%s is listed twice", names[axis]);
        *axes |= 1U << axis;
    }
    const Box whole = grid_box(grid);
    if ((double)box_count(whole) >
        BINNED_MOST_TERMS * (double)box_count(box_collapsed(whole, *axes)))
        return REFUSE(reader, list, "a mean may be over %.0f cells at most", BINNED_MOST_TERMS);
    DeckNode *kept = *axes ? deck_add(reader->resolved, resolved, "over", DECK_LIST, NULL) : NULL;
    for (int axis = 0; axis < 3; axis++)
        if (*axes >> axis & 1)
            deck_add(reader->resolved, kept, NULL, DECK_SCALAR, names[axis]);
    return STATUS_OK;
}

Status read_averages(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    static const Key keys[] = {
        {"start", KEY_NUMBER, offsetof(Averages, start), "0", .max = HUGE_VAL},
        {"every", KEY_LONG, offsetof(Averages, every), "1", .min = 1, .max = HUGE_VAL},
        {"over", .form = FORM_AVERAGES},
        {"of", .form = FORM_AVERAGES, .required = true,
         .takes = "names with expressions, as {U: u, uv: u*v}"},
        {NULL}};
    Config *config = reader->config;
    Averages *averages = &config->output.averages;
    if (node->kind != DECK_MAP)
        return refuse_value(reader, node, key->takes);
    resolved = deck_add(reader->resolved, resolved, key->name, DECK_MAP, NULL);
    const DeckNode *of = given_entry(node, "of");
    TRY(read_plain_keys(reader, keys, node, resolved, averages));
    TRY(read_axes(reader, given_entry(node, "over"), resolved, &averages->over));
    DeckNode *kept = deck_add(reader->resolved, resolved, "of", DECK_MAP, NULL);
    for (const DeckNode *entry = NULL; of->kind == DECK_MAP && (entry = next_by_name(of, entry));)
        TRY(formulas_add(reader, entry, entry->key, kept, &averages->of));
    if (averages->of.count == 0)
        return refuse_value(reader, of, keys[3].takes);
    config->plan.cells.sums = config->plan.whole_cells.sums = averages->of.count;
    config->plan.cells.dropped = config->plan.whole_cells.dropped = averages->over;
    return formulas_compile_joint(reader, of, averages->over, &averages->of);
}

/* ---- Spectra ---- */

/* The longest periodic side sets the shells' width, so that each of its modes has its own shell. */
static Status choose_shells(const Reader *reader, const DeckNode *node, Spectra *spectra)
{
    const Setup *setup = &reader->config->setup;
    const Grid *grid = &setup->grid;
    double longest = 0, highest = 0;
    for (int axis = 0; axis < grid->dims; axis++)
        if (axis_is_periodic(setup, axis) && grid->cells[axis] > 1) {
            spectra->axes |= 1U << axis;
            longest = fmax(longest, (double)grid->cells[axis] * grid->spacing[axis]);
        }
    if (!spectra->axes)
        return REFUSE(reader, node, "a spectrum needs a periodic axis, and the grid has none");
    spectra->width = 2 * M_PI / longest;
    for (int axis = 0; axis < grid->dims; axis++)
        highest += config_wave_number_squared(reader->config, axis, grid->cells[axis] / 2);
    const double shells = config_shell_of(highest) + 1;
    if (shells > MOST_SHELLS)
        return REFUSE(reader, node, "the spectrum would have %.0f shells; the limit is %d", shells,
                      MOST_SHELLS);
    spectra->shells = (int64_t)shells;
    return STATUS_OK;
}

double config_wave_number_squared(const Config *config, int axis, int64_t mode)
{
    const Grid *grid = &config->setup.grid;
    const Spectra *spectra = &config->output.spectra;
    const double length = (double)grid->cells[axis] * grid->spacing[axis];
    const double k =
        (double)min64(mode, grid->cells[axis] - mode) * (2 * M_PI / length / spectra->width);
    return spectra->axes >> axis & 1 ? k * k : 0;
}

Status read_spectra(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    static const Key keys[] = {
        {"every", KEY_LONG, offsetof(Cadence, every), .min = 1, .max = HUGE_VAL,
         .alternative = "interval"},
        {"interval", KEY_NUMBER, offsetof(Cadence, interval), .max = HUGE_VAL, .above = true,
         .alternative = "every"},
        {"of", .form = FORM_SPECTRA, .required = true, .takes = "a list of expressions, as [u, v]"},
        {NULL}};
    Config *config = reader->config;
    Spectra *spectra = &config->output.spectra;
    if (node->kind != DECK_MAP)
        return refuse_value(reader, node, key->takes);
    resolved = deck_add(reader->resolved, resolved, key->name, DECK_MAP, NULL);
    const DeckNode *of = given_entry(node, "of");
    TRY(read_plain_keys(reader, keys, node, resolved, &spectra->cadence));
    if (spectra->cadence.every == 0 && spectra->cadence.interval == 0)
        spectra->cadence = (Cadence){config->output.every, config->output.interval};
    if (spectra->cadence.interval > 0 &&
        config->time.end > MOST_SPECTRA * spectra->cadence.interval)
        return REFUSE(reader, node,
                      "the run would take %.3g spectra; the limit is %d, so raise `interval`",
                      config->time.end / spectra->cadence.interval, MOST_SPECTRA);
    DeckNode *kept = deck_add(reader->resolved, resolved, "of", DECK_LIST, NULL);
    for (const DeckNode *item = NULL; (item = next_item(of, item));)
        TRY(formulas_add(reader, item, NULL, kept, &spectra->of));
    if (spectra->of.count == 0)
        return refuse_value(reader, of, keys[2].takes);
    TRY(choose_shells(reader, node, spectra));
    return formulas_compile_joint(reader, of, 0, &spectra->of);
}
