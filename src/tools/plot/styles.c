/* Sorts a sweep's values, and maps them to colours and dashes. */
#include "src/tools/plot/styles.h"

#include "io/base/number.h"

#include <stdlib.h>
#include <string.h>

enum { LISTED_COLOURS = 11 };

/* Some of a case's keys: only `key`, or all but it. With no key, all of them. */
typedef struct Keys {
    const char *key;
    bool others;
} Keys;

typedef enum Part { PART_NAMES = 1, PART_VALUES = 2, PART_BOTH = 3 } Part;

/* A key's last word, unless another key has the same. */
static const char *short_name(json_t *parameters, const char *key)
{
    const char *dot = strrchr(key, '.'), *other;
    const json_t *value;
    json_object_foreach (parameters, other, value)
        if (dot && other != key && strrchr(other, '.') && strcmp(strrchr(other, '.'), dot) == 0)
            return key;
    return dot ? dot + 1 : key;
}

/* NaN if the value is text. */
static double number_of(const json_t *parameters, const char *key)
{
    double number;
    char mark;
    const bool parsed = number_parse(json_display_at(parameters, key, "").text, &number, &mark);
    return parsed && mark != ',' ? number : NAN;
}

static Path describe(const Case *item, Keys keys, Part part, int digits)
{
    json_t *parameters = case_parameters(item), *value;
    const char *key;
    Path text = {""};
    json_object_foreach (parameters, key, value) {
        if (keys.key && (strcmp(key, keys.key) == 0) == keys.others)
            continue;
        const double number = number_of(parameters, key);
        const Path shown = isfinite(number) && number != round(number)
                               ? path_of("%.*g", digits, number)
                               : json_display_at(parameters, key, "");
        text = path_of("%s%s%s%s%s", text.text, *text.text ? ", " : "",
                       part & PART_NAMES ? short_name(parameters, key) : "",
                       part == PART_BOTH ? " = " : "", part & PART_VALUES ? shown.text : "");
    }
    return text;
}

Path styles_label(const Case *item)
{
    return describe(item, (Keys){0}, PART_BOTH, 6);
}

/* A map from each distinct text of these keys to the first case that has it, for json_decref. */
static json_t *distinct(const Cases *cases, Keys keys, int digits)
{
    json_t *map = json_object();
    for (int i = 0; i < cases->count; i++) {
        const Path text = describe(&cases->at[i], keys, PART_VALUES, digits);
        if (!json_object_get(map, text.text))
            json_object_set_new_nocheck(map, text.text, json_integer(i));
    }
    return map;
}

static int count_distinct(const Cases *cases, Keys keys, int digits)
{
    json_t *map = distinct(cases, keys, digits);
    const int count = (int)json_object_size(map);
    json_decref(map);
    return count;
}

/* As few as tell the values apart. */
static int digits_for(const Cases *cases, Keys keys)
{
    const int all = count_distinct(cases, keys, 17);
    int digits = 4;
    while (count_distinct(cases, keys, digits) < all)
        digits++;
    return digits;
}

typedef struct Value {
    double number; /* NaN for text */
    int first;     /* case that has it */
} Value;

/* Numbers rise, and texts follow in the deck's order. */
static int compare_values(const void *a, const void *b)
{
    const Value *first = a, *second = b;
    if (isnan(first->number) != isnan(second->number))
        return isnan(first->number) ? 1 : -1;
    const int order = (first->number > second->number) - (first->number < second->number);
    return order ? order : first->first - second->first;
}

/* Sets each case's colour, or its dash, by the rank of its value, and lists some of the values. */
static Status style_by(const Cases *cases, Keys keys, Chart *chart, Pen *pens, Error *error)
{
    AUTO_FREE Value *values = allocate((size_t)cases->count, sizeof *values, error);
    if (!values)
        return STATUS_FAILED;
    const int digits = digits_for(cases, keys);
    json_t *map = distinct(cases, keys, digits), *entry;
    const char *text;
    int count = 0;
    json_object_foreach (map, text, entry) {
        const int first = (int)json_integer_value(entry);
        const json_t *parameters = case_parameters(&cases->at[first]);
        values[count++] = (Value){keys.others ? NAN : number_of(parameters, keys.key), first};
    }
    qsort(values, (size_t)count, sizeof *values, compare_values);
    chart_add_key(chart, describe(cases->at, keys, PART_NAMES, 0).text, NULL);
    const double last = fmax(1, count - 1);
    const int stride = (int)ceil(last / (LISTED_COLOURS - 1));
    for (int rank = 0; rank < count; rank++) {
        const Path value = describe(&cases->at[values[rank].first], keys, PART_VALUES, digits);
        json_integer_set(json_object_get(map, value.text), rank);
        const Pen pen =
            keys.others ? (Pen){0x404040, rank} : (Pen){chart_rising_colour(rank / last)};
        if (rank % stride == 0 || rank == count - 1)
            chart_add_key(chart, value.text, &pen);
    }
    for (int i = 0; i < cases->count; i++) {
        const double rank =
            json_number_at(map, describe(&cases->at[i], keys, PART_VALUES, digits).text, 0);
        if (keys.others)
            pens[i].dash = (int)rank;
        else
            pens[i].colour = chart_rising_colour(rank / last);
    }
    json_decref(map);
    return STATUS_OK;
}

static void list_cases(const Cases *cases, const bool *shown, Chart *chart, Pen *pens)
{
    const int digits = digits_for(cases, (Keys){0});
    chart_add_key(chart, describe(cases->at, (Keys){0}, PART_NAMES, 0).text, NULL);
    for (int i = 0; i < cases->count; i++) {
        const Case *item = &cases->at[i];
        Path text = describe(item, (Keys){0}, PART_VALUES, digits);
        if (item->state != CASE_COMPLETE)
            text = path_of("%s (%s)", text.text, case_state_names[item->state]);
        pens[i] = (Pen){chart_distinct_colour(i)};
        if (shown[i])
            chart_add_key(chart, text.text, &pens[i]);
    }
}

Status styles_choose(const Cases *cases, const bool *shown, Chart *chart, Pen *pens, Error *error)
{
    const char *key, *richest = NULL;
    const json_t *value;
    int most = 0;
    json_object_foreach (case_parameters(cases->at), key, value) {
        const int count = count_distinct(cases, (Keys){key}, 17);
        richest = count > most ? key : richest;
        most = count > most ? count : most;
    }
    if (cases->count <= DISTINCT_COLOURS || !richest) {
        list_cases(cases, shown, chart, pens);
        return STATUS_OK;
    }
    TRY(style_by(cases, (Keys){richest}, chart, pens, error));
    const Keys rest = {richest, true};
    const int others = count_distinct(cases, rest, 17);
    if (others > DASHES) {
        chart_add_key(chart, "in each colour, every", NULL);
        chart_add_key(chart, describe(cases->at, rest, PART_NAMES, 0).text, NULL);
    }
    return others > 1 && others <= DASHES ? style_by(cases, rest, chart, pens, error) : STATUS_OK;
}
