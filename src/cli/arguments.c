#include "src/cli/arguments.h"

#include "io/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `*value` is set if the word holds the value too. */
static const Flag *find_flag(const Syntax *syntax, const char *word, const char **value)
{
    for (int i = 0; i < MAX_FLAGS && syntax->flags[i].name; i++) {
        const Flag *flag = &syntax->flags[i];
        const size_t length = strlen(flag->name);
        if (strncmp(word, flag->name, length) != 0)
            continue;
        const char *rest = word + length;
        if (*rest == '=')
            *value = rest + 1;
        else if (length == 2 && flag->count && *rest >= '0' && *rest <= '9')
            *value = rest;
        else if (*rest)
            continue;
        return flag;
    }
    return NULL;
}

/* `next` is the word after it, or NULL. */
static Status refuse_flag(const Syntax *syntax, const char *word, const char *next, Error *error)
{
    const char *names[MAX_FLAGS];
    int count = 0;
    for (; count < MAX_FLAGS && syntax->flags[count].name; count++)
        names[count] = syntax->flags[count].name;
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    if (syntax->overrides && strchr(name, '.')) {
        const char *equals = strchr(word, '=');
        const char *value = equals ? equals + 1 : next;
        return FAIL(error, STATUS_BAD_INPUT, "a deck key takes no dashes; write %s=%.100s",
                    name + strspn(name, "-"), value ? value : "VALUE");
    }
    const int nearest = text_nearest(name, names, count);
    if (nearest < 0)
        return FAIL(error, STATUS_BAD_INPUT, "unknown option '%s'%s", name,
                    syntax->overrides ? "; a deck key is set as KEY=VALUE, such as time.end=2"
                                      : "");
    return FAIL(error, STATUS_BAD_INPUT, "unknown option '%s'; did you mean '%s'?", name,
                names[nearest]);
}

static Status take_count(const Flag *flag, const char *value, Error *error)
{
    char *end = NULL;
    const long count = strtol(value, &end, 10);
    if (*end || count < 1 || count > MAX_FLAG_COUNT)
        return FAIL(error, STATUS_BAD_INPUT, "%s needs a whole number from 1 to %d, not '%s'",
                    flag->name, MAX_FLAG_COUNT, value);
    *flag->count = (int)count;
    return STATUS_OK;
}

/* Moves `*at` on to the flag's value if that is a word of its own. */
static Status take_flag(const Syntax *syntax, int argc, char **argv, int *at, Error *error)
{
    const char *value = NULL;
    const Flag *flag = find_flag(syntax, argv[*at], &value);
    if (!flag)
        return refuse_flag(syntax, argv[*at], *at + 1 < argc ? argv[*at + 1] : NULL, error);
    if (flag->given) {
        *flag->given = true;
        return value ? FAIL(error, STATUS_BAD_INPUT, "%s takes no value", flag->name) : STATUS_OK;
    }
    if (!value && *at + 1 < argc && strncmp(argv[*at + 1], "--", 2) != 0)
        value = argv[++*at];
    if (!value || !*value)
        return FAIL(error, STATUS_BAD_INPUT, "%s needs a value", flag->name);
    if (flag->count)
        return take_count(flag, value, error);
    *flag->text = value;
    return STATUS_OK;
}

static Status take_override(char *word, Arguments *arguments, Error *error)
{
    if (arguments->overrides == MAX_OVERRIDES)
        return FAIL(error, STATUS_BAD_INPUT, "more than %d KEY=VALUE overrides", MAX_OVERRIDES);
    arguments->override[arguments->overrides++] = word;
    return STATUS_OK;
}

static Status take_words(int argc, char **argv, const Syntax *syntax, Arguments *arguments,
                         Error *error)
{
    int most = 0, found = 0;
    while (most < MAX_OPERANDS && syntax->operands[most])
        most++;
    bool literal = false;
    for (int i = 1; i < argc; i++) {
        char *word = argv[i];
        /* Sweeps breed paths such as nu=0.01/deck.yaml, so a file that exists is not an override.
         */
        const bool assigns = syntax->overrides && !literal && strchr(word, '=') &&
                             (found == most || access(word, F_OK) != 0);
        if (!literal && strcmp(word, "--") == 0)
            literal = true;
        else if (!literal && word[0] == '-' && word[1])
            TRY(take_flag(syntax, argc, argv, &i, error));
        else if (assigns)
            TRY(take_override(word, arguments, error));
        else if (found < most)
            arguments->operand[found++] = word;
        else
            return FAIL(error, STATUS_BAD_INPUT, "unexpected word '%s'%s", word,
                        syntax->overrides ? "; an override is one word, KEY=VALUE" : "");
    }
    if (found < most - syntax->optional)
        return FAIL(error, STATUS_BAD_INPUT, "%s is missing", syntax->operands[found]);
    return STATUS_OK;
}

Status arguments_parse(int argc, char **argv, const Syntax *syntax, Arguments *arguments,
                       Error *error)
{
    *arguments = (Arguments){0};
    if (take_words(argc, argv, syntax, arguments, error) == STATUS_OK)
        return STATUS_OK;
    const Error cause = *error;
    return FAIL(error, cause.status, "%s: %s (see `curlew help %s`)", argv[0], cause.message,
                argv[0]);
}
