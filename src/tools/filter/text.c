/* Parses and prints a chain of filter stages, and words the warnings about missing data. */
#include "src/tools/filter/text.h"

#include "io/base/name_list.h"
#include "io/base/number.h"
#include "io/base/text.h"
#include "src/tools/filter/despike.h"

#include <float.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { PRESETS = 2, NAMES = FILTER_KINDS + PRESETS, MOST_CHOICES = 4 };

static const char *const names[NAMES] = {"gate",      "smooth",  "notch", "deadband",   "deskew",
                                         "normalize", "despike", "clean", "homeostasis"};
static const char *const presets[PRESETS] = {"gate:limit=none:where=outlier,despike",
                                             "gate,smooth,notch,deadband,deskew,normalize"};

typedef struct Setting {
    FilterKind kind;
    const char *name;
    size_t offset;
    double fallback, min, max;
    const char *takes; /* in words */
    const char *word;  /* "none" for infinity, or "auto" for NaN */
    bool whole;
    const char *choices[MOST_CHOICES];
} Setting;

#define OF(kind, name) FILTER_##kind, #name, offsetof(FilterStage, name)
static const Setting settings[] = {
    {OF(GATE, limit), 1e6, 0, DBL_MAX, "a number from 0 up, or none", "none"},
    {OF(GATE, token), -99, -DBL_MAX, DBL_MAX, "a number, or none", "none"},
    {OF(GATE, where), TOKEN_ANYWHERE, .takes = "anywhere or outlier",
     .choices = {"anywhere", "outlier"}},
    {OF(SMOOTH, nu), NAN, 0, 0.5, "a number from 0 to 0.5, or auto", "auto"},
    {OF(NOTCH, m), 0.5, 0, DBL_MAX, "a number from 0 up"},
    {OF(NOTCH, sigma), 0.1, 0, DBL_MAX, "a number from 0 up"},
    {OF(NOTCH, hbar), 1, DBL_MIN, DBL_MAX, "a number above 0"},
    {OF(DEADBAND, delta), 1e-3, 0, DBL_MAX, "a number from 0 up"},
    {OF(DESKEW, form), DESKEW_SHIFT, .takes = "shift, skewness or cubic",
     .choices = {"shift", "skewness", "cubic"}},
    {OF(DESKEW, alpha), 0.05, -DBL_MAX, DBL_MAX, "a number"},
    {OF(DESPIKE, threshold), 4, 1, 1e6, "a number from 1 to 1e6"},
    {OF(DESPIKE, width), NAN, 1, DESPIKE_WIDEST, "a whole number from 1 to 15, or auto", "auto",
     true},
    {OF(DESPIKE, gap), NAN, 0, 1e6, "a whole number from 0 to 1e6, or auto", "auto", true},
    {OF(DESPIKE, noise), 0, 0, DBL_MAX, "a number from 0 up"},
    {OF(DESPIKE, period), NAN, DBL_MIN, DBL_MAX, "a number above 0, or none", "none"},
    {FILTER_KINDS}};
#undef OF

/* Cuts the next piece off `*rest`, which ends as NULL, and trims it. */
static char *next_piece(char **rest, const char *separator)
{
    char *piece = strsep(rest, separator);
    piece += strspn(piece, " \t");
    for (char *end = piece + strlen(piece); end > piece && strchr(" \t\n", end[-1]);)
        *--end = '\0';
    return piece;
}

static void put(FilterStage *stage, const Setting *setting, double value)
{
    memcpy((char *)stage + setting->offset, &value, sizeof value);
}

static Status take_value(FilterStage *stage, const Setting *setting, const char *text, Error *error)
{
    double value = text_position(text, setting->choices, MOST_CHOICES);
    char mark;
    bool good = value >= 0;
    if (setting->word && strcasecmp(text, setting->word) == 0) {
        value = *setting->word == 'n' ? INFINITY : NAN;
        good = true;
    } else if (!setting->choices[0]) {
        good = number_parse(text, &value, &mark) && value >= setting->min &&
               value <= setting->max && (!setting->whole || value == floor(value));
    }
    if (!good)
        return FAIL(error, STATUS_BAD_INPUT, "%s:%s: expected %s, found '%.60s'",
                    names[stage->kind], setting->name, setting->takes, text);
    put(stage, setting, value);
    return STATUS_OK;
}

/* NAME=VALUE, or a choice alone. */
static Status take_setting(FilterStage *stage, char *text, Error *error)
{
    const char *name = next_piece(&text, "=");
    NameList known = {0};
    for (const Setting *setting = settings; setting->name; setting++) {
        if (setting->kind != stage->kind)
            continue;
        if (strcasecmp(name, setting->name) == 0)
            return take_value(stage, setting, text ? next_piece(&text, "") : "", error);
        if (!text && text_position(name, setting->choices, MOST_CHOICES) >= 0)
            return take_value(stage, setting, name, error);
        name_list_add(&known, setting->name);
    }
    return FAIL(error, STATUS_BAD_INPUT, "%s has no setting '%.60s'; it has %s", names[stage->kind],
                name, *known.text ? known.text : "none");
}

static Status refuse_name(const char *name, Error *error)
{
    const int nearest = text_nearest(name, names, NAMES);
    if (nearest >= 0)
        return FAIL(error, STATUS_BAD_INPUT, "unknown stage '%.60s'; did you mean '%s'?", name,
                    names[nearest]);
    NameList known = {0};
    for (int i = 0; i < NAMES; i++)
        name_list_add(&known, names[i]);
    return FAIL(error, STATUS_BAD_INPUT, "unknown stage '%.60s'; the stages and presets are %s%s",
                name, known.text,
                strchr(name, '=') ? ". A setting follows a colon: smooth:nu=0.1" : "");
}

/* A setting after a preset goes to the first of its stages that has it. */
static Status take_preset_setting(FilterChain *chain, int first, char *text, Error *error)
{
    const size_t length = strcspn(text, "= ");
    for (int s = first; s < chain->stages; s++)
        for (const Setting *setting = settings; setting->name; setting++)
            if (setting->kind == chain->stage[s].kind && strlen(setting->name) == length &&
                strncasecmp(text, setting->name, length) == 0)
                return take_setting(&chain->stage[s], text, error);
    return FAIL(error, STATUS_BAD_INPUT, "no stage of the preset has a setting '%.*s'",
                (int)min64((int64_t)length, 60), text);
}

static Status add_stage(FilterChain *chain, FilterKind kind, Error *error)
{
    if (chain->stages == FILTER_MOST_STAGES)
        return FAIL(error, STATUS_BAD_INPUT, "more than %d stages", FILTER_MOST_STAGES);
    FilterStage *stage = &chain->stage[chain->stages++];
    *stage = (FilterStage){kind};
    for (const Setting *setting = settings; setting->name; setting++)
        if (setting->kind == kind)
            put(stage, setting, setting->fallback);
    return STATUS_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): a preset names no preset */
static Status take_list(const char *text, FilterChain *chain, Error *error)
{
    char copy[FILTER_TEXT];
    if (snprintf(copy, sizeof copy, "%s", text) >= FILTER_TEXT)
        return FAIL(error, STATUS_BAD_INPUT, "the stages take more than %d characters",
                    FILTER_TEXT - 1);
    for (char *rest = copy; rest;) {
        char *words = next_piece(&rest, ",");
        const char *name = next_piece(&words, ":");
        const int kind = text_position(name, names, NAMES), first = chain->stages;
        if (kind < 0)
            return refuse_name(name, error);
        const bool preset = kind >= FILTER_KINDS;
        TRY(preset ? take_list(presets[kind - FILTER_KINDS], chain, error)
                   : add_stage(chain, (FilterKind)kind, error));
        while (words)
            TRY(preset ? take_preset_setting(chain, first, next_piece(&words, ":"), error)
                       : take_setting(&chain->stage[first], next_piece(&words, ":"), error));
    }
    return STATUS_OK;
}

Status filter_parse(const char *text, FilterChain *chain, Error *error)
{
    *chain = (FilterChain){0};
    TRY(take_list(text, chain, error));
    for (int s = 0; s < chain->stages; s++)
        if (chain->stage[s].where == TOKEN_IF_OUTLIER &&
            (s + 1 == chain->stages || chain->stage[s + 1].kind != FILTER_DESPIKE))
            return FAIL(error, STATUS_BAD_INPUT,
                        "gate:where=outlier needs despike as the next stage, to tell what is one");
    return STATUS_OK;
}

bool filter_is_preset(const char *name)
{
    return text_position(name, names, NAMES) >= FILTER_KINDS;
}

const char *filter_stage_name(FilterKind kind)
{
    return names[kind];
}

const char *filter_warning_text(FilterWarning warning, char text[FILTER_WARNING_TEXT])
{
    char value[NUMBER_TEXT];
    text_number(warning.value, value);
    if (warning.kind == FILTER_WARN_SENTINEL)
        snprintf(text, FILTER_WARNING_TEXT,
                 "%s is a common mark of missing data, but has been taken for a reading. To fill "
                 "it in, use the stages clean:token=%s; if it is a reading, clean:token=none",
                 value, value);
    else if (warning.kind == FILTER_WARN_LEVEL)
        snprintf(text, FILTER_WARNING_TEXT,
                 "many samples have been taken for spikes and overwritten with %s. If that marks "
                 "missing data, use the stages clean:token=%s; if they are real pulses, as rain "
                 "is, do not despike them",
                 value, value);
    else
        *text = '\0';
    return text;
}

const char *filter_to_text(const FilterChain *chain, char text[FILTER_TEXT])
{
    char *end = text;
    *end = '\0';
    for (const FilterStage *stage = chain->stage; stage < chain->stage + chain->stages; stage++) {
        end += sprintf(end, "%s%s", end > text ? "," : "", names[stage->kind]);
        for (const Setting *setting = settings; setting->name; setting++) {
            double value;
            char number[NUMBER_TEXT];
            if (setting->kind != stage->kind)
                continue;
            memcpy(&value, (const char *)stage + setting->offset, sizeof value);
            if (value != setting->fallback && !isnan(value))
                end += sprintf(end, ":%s=%s", setting->name,
                               setting->choices[0] ? setting->choices[(int)value]
                               : isinf(value)      ? setting->word
                                                   : text_number(value, number));
        }
    }
    return text;
}
