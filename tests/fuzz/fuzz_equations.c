/* The input is a set of typed equations. It is turned into C, which is not compiled.
 *
 * The first three bytes choose the dimensions, the order and the rest. Then the first character of
 * each line says what follows it:
 *
 *     =EQUATION    :NAME LET    #LETTER CONSTANT    |FIELD FACE KIND VALUE;H    ~FACE WIDTH
 *     @SOLID       >WAVE SPEED  +POSITIVE           ?HISTORY                    !DERIVED
 *
 * A letter, field, face or kind is one character. With KEEP_SOURCES set to a folder, each source is
 * written there, for a compiler to check afterwards. */
#include "fuzz.h"
#include "io/expr/expr.h"
#include "kernels/grid/digest.h"
#include "src/equations/program.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { SETTINGS = 3, OUTPUTS = 4 };

typedef struct Sample {
    Scope constants;
    char letter[MAX_DECK_CONSTANTS][2];
    Equations deck;
    int outputs;
    const char *output[OUTPUTS]; /* with its first character */
} Sample;

static Typed typed(const char *text)
{
    return (Typed){NULL, text, "sample"};
}

static void append(Typed *list, int *count, int most, Typed entry)
{
    if (*count < most)
        list[(*count)++] = entry;
}

/* Ends the text at a separator, and gives what follows that. */
static const char *split(char *text, char separator)
{
    char *found = strchr(text, separator);
    if (found)
        *found = '\0';
    return found ? found + 1 : "1";
}

static void add_constant(Sample *sample, const char *line)
{
    static CellFile file = {.close = free};
    static const TimeTable table = {0};
    Scope *scope = &sample->constants;
    char *name = sample->letter[scope->count];
    *name = *line;
    if (!isalpha((unsigned char)*name) || strchr("xyzt", *name) || scope_find(scope, name))
        return;
    const bool is_file = !strcmp(line + 1, "file"), is_table = !strcmp(line + 1, "table");
    scope->constant[scope->count++] =
        (Constant){name, "sample", .expression = is_file || is_table ? NULL : line + 1,
                   .file = is_file ? &file : NULL, .table = is_table ? &table : NULL};
}

static int face_of(const Equations *deck, char character)
{
    return character == 's' ? FACE_SOLID : (unsigned char)character % (2 * deck->dims);
}

/* As in a deck, an axis is periodic at both ends and for all fields, or not at all. */
static void add_wall(Equations *deck, char *line)
{
    const int face = face_of(deck, line[1]);
    const WallKind kind = (WallKind)((unsigned char)line[2] % 4);
    Wall *wall = &deck->wall[line[0] & 3][face];
    if (wall->kind == WALL_PERIODIC || (kind == WALL_PERIODIC && face == FACE_SOLID))
        return;
    const Typed h = typed(split(line + 3, ';'));
    *wall = (Wall){kind, typed(line + 3), h, .in_kernel = line[0] & 4,
                   .is_inflow = kind == WALL_DIRICHLET};
    for (int i = 0; kind == WALL_PERIODIC && i < 2 * MAX_FIELDS; i++)
        deck->wall[i / 2][face / 2 * 2 + i % 2] = (Wall){WALL_PERIODIC};
}

static void read_line(Sample *sample, char *line)
{
    Equations *deck = &sample->deck;
    char *rest = line + 1;
    if (*line == '=')
        append(deck->equation, &deck->count, MAX_FIELDS, typed(rest));
    else if (*line == ':')
        append(deck->let, &deck->lets, MAX_LETS, (Typed){rest, split(rest, ' '), "sample"});
    else if (*line == '>')
        append(deck->wave_speed, &deck->speeds, deck->dims, typed(rest));
    else if (*line == '+')
        append(deck->positive, &deck->positives, MAX_FIELDS, typed(rest));
    else if (*line == '@')
        deck->solid = typed(rest);
    else if (*line == '#')
        add_constant(sample, rest);
    else if (*line == '|' && strlen(rest) > 3)
        add_wall(deck, rest);
    else if (*line == '~' && *rest && *rest != 's')
        deck->absorbing[face_of(deck, *rest)] = typed(rest + 1);
    else if (strchr("?!", *line) && sample->outputs < OUTPUTS)
        sample->output[sample->outputs++] = line;
}

static void read_sample(Sample *sample, const uint8_t *settings, char *lines)
{
    Equations *deck = &sample->deck;
    *deck = (Equations){&sample->constants, 1 + settings[0] % 3, 2 + 2 * (settings[1] % 4),
                        (Stepping)(settings[2] % 4)};
    deck->has_sources = settings[2] & 4;
    deck->has_initial[0] = settings[2] & 8;
    deck->corner[1][0] = deck->corner[1][1] = deck->corner[1][2] = 2.5;
    for (char *rest, *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        read_line(sample, line);
    while (deck->speeds > 0 && deck->speeds < deck->dims)
        deck->wave_speed[deck->speeds++] = deck->wave_speed[0];
}

static bool is_taken(Status status, const Error *error)
{
    REQUIRE(status == STATUS_OK || status == STATUS_BAD_INPUT, error->message);
    return status == STATUS_OK;
}

static void try_coefficient(const char *text, const Scope *constants)
{
    Expr *expr = NULL;
    Error error;
    REQUIRE(expr_compile(text, constants, &expr, &error) == STATUS_OK, error.message);
    expr_free(expr);
}

/* The default of each parameter, as in {"c1", CURLEW_NUMBER, "2 * k", ...}, is an expression. */
static void try_defaults(const char *source, const Scope *constants)
{
    const char *line = strstr(source, "parameters[] = {\n    ");
    REQUIRE(line, source);
    while (!strncmp(line = strchr(line, '\n') + 1, "    {\"c", 7)) {
        const char *start = strstr(line, ", \"") + 3;
        char *text = strndup(start, strcspn(start, "\""));
        if (strncmp(text, INITIAL_PREFIX, strlen(INITIAL_PREFIX)) != 0)
            try_coefficient(text, constants);
        free(text);
    }
}

static void keep_source(const char *source)
{
    const char *folder = getenv("KEEP_SOURCES");
    char path[4096];
    if (!folder)
        return;
    snprintf(path, sizeof path, "%s/%016" PRIx64 ".c", folder, checksum_text(source, 0));
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(source, file) >= 0 && fclose(file) == 0, path);
}

static void try_output(const Equations *deck, const char *line)
{
    Program *program = NULL;
    Error error;
    if (is_taken(program_compile(deck, typed(line + 1), *line == '?', &program, &error), &error)) {
        for (int i = 0; i < program->parameters; i++)
            try_coefficient(program->parameter[i].text, deck->constants);
        for (int i = 0; i < program->count; i++) {
            const Instruction *step = &program->instruction[i];
            REQUIRE(step->code != CODE_APPLY || step->function, line);
            REQUIRE(step->code != CODE_FIELD || step->index < deck->fields, line);
            for (int n = 0; n < 3; n++)
                REQUIRE(step->operand[n] < i + (i == 0) && abs(step->at[n]) <= program->reach,
                        line);
        }
    }
    program_free(program);
}

static void try_sample(Sample *sample)
{
    Equations *deck = &sample->deck;
    Error error;
    char *source = NULL, *stiff_terms = NULL;
    if (deck->count == 0 || !is_taken(scope_resolve(&sample->constants, &error), &error) ||
        !is_taken(equations_declare(deck, &error), &error))
        return;
    if (is_taken(equations_write(deck, &source, &stiff_terms, &error), &error)) {
        try_defaults(source, deck->constants);
        keep_source(source);
    }
    free(source);
    free(stiff_terms);
    for (int i = 0; i < sample->outputs; i++)
        try_output(deck, sample->output[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    if (count <= SETTINGS)
        return 0;
    Sample *sample = calloc(1, sizeof *sample);
    char *lines = strndup((const char *)bytes + SETTINGS, count - SETTINGS);
    read_sample(sample, bytes, lines);
    try_sample(sample);
    free(lines);
    free(sample);
    return 0;
}
