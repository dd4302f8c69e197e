/* Reads a subcommand's words with getopt_long, and explains those that it cannot take. */
#include "src/cli/arguments.h"

#include "io/base/text.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What getopt_long returns for a word that is no flag, and for the first long flag. */
enum { PLAIN_WORD = 1, FIRST_LONG = 256 };

/* A Syntax as getopt_long wants it. */
typedef struct Options {
    char letters[2 * MAX_FLAGS + 3];
    struct option names[MAX_FLAGS + 1];
} Options;

static Options options_of(const Syntax *syntax)
{
    /* '-' gives the words in their order, whatever POSIXLY_CORRECT says; ':' prints no messages. */
    Options options = {"-:"};
    struct option *name = options.names;
    for (int i = 0; i < MAX_FLAGS && syntax->flags[i].name; i++) {
        const Flag *flag = &syntax->flags[i];
        const int if_given = flag->count || flag->text ? optional_argument : no_argument;
        if (flag->name[1] == '-')
            *name++ = (struct option){flag->name + 2, flag->given ? if_given : required_argument,
                                      NULL, FIRST_LONG + i};
        else
            memcpy(strchr(options.letters, '\0'), (char[]){flag->name[1], ':'}, 2);
    }
    return options;
}

/* The flag that getopt_long has found in `word`, or NULL. It also finds flags in abbreviations and
 * in words such as -np or -output, but those are more likely mistakes, and get a hint. */
static const Flag *flag_of(const Syntax *syntax, int code, const char *word)
{
    if (code >= FIRST_LONG) {
        const Flag *flag = &syntax->flags[code - FIRST_LONG];
        return strcspn(word, "=") == strlen(flag->name) ? flag : NULL;
    }
    for (const Flag *flag = syntax->flags; flag < syntax->flags + MAX_FLAGS && flag->name; flag++)
        if (flag->name[1] == code)
            return strchr(flag->count ? "=0123456789" : "=", word[2]) ? flag : NULL;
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

/* `code` is what getopt_long has returned for word[0]. */
static Status take_flag(const Syntax *syntax, int code, char *const *word, bool lacks_operands,
                        Error *error)
{
    const bool wrong = code == '?' || code == ':'; /* unknown, or a value too many or too few */
    const Flag *flag = flag_of(syntax, wrong ? optopt : code, word[0]);
    if (!flag)
        return refuse_flag(syntax, word[0], word[1], error);
    if (flag->given)
        *flag->given = true;
    if (!flag->count && !flag->text)
        return wrong ? FAIL(error, STATUS_BAD_INPUT, "%s takes no value", flag->name) : STATUS_OK;
    const char *value = wrong ? "" : optarg;
    if (!value) { /* it is optional, and getopt_long has looked for it only after `=` */
        value = word[1];
        if (!value || *value == '-' || (lacks_operands && value[strspn(value, "0123456789")]))
            return STATUS_OK;
        optind++;
    }
    if (value == word[0] + 2 && *value == '=') /* -o=FILE */
        value++;
    if (!*value || (value == word[1] && strncmp(value, "--", 2) == 0))
        return FAIL(error, STATUS_BAD_INPUT, "%s needs a value", flag->name);
    if (flag->count)
        return take_count(flag, value, error);
    *flag->text = value;
    return STATUS_OK;
}

static Status take_words(int argc, char **argv, const Syntax *syntax, Arguments *arguments,
                         Error *error)
{
    int most = 0, found = 0;
    while (most < MAX_OPERANDS && syntax->operands[most])
        most++;
    const Options options = options_of(syntax);
    bool literal = false; /* after `--` */
    optind = 0;           /* makes getopt_long start afresh */
    for (int at = 1; at < argc; at = literal ? optind++ : optind) {
        char *word = argv[at];
        const int code =
            literal ? PLAIN_WORD : getopt_long(argc, argv, options.letters, options.names, NULL);
        /* Sweeps write paths such as nu=0.01/deck.yaml, so an existing file is not an override. */
        const bool assigns = syntax->overrides && !literal && strchr(word, '=') &&
                             (found == most || access(word, F_OK) != 0);
        if (code == -1)
            literal = true;
        else if (code != PLAIN_WORD)
            TRY(take_flag(syntax, code, argv + at, found < most, error));
        else if (assigns && arguments->overrides == MAX_OVERRIDES)
            return FAIL(error, STATUS_BAD_INPUT, "more than %d KEY=VALUE overrides", MAX_OVERRIDES);
        else if (assigns)
            arguments->override[arguments->overrides++] = word;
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
