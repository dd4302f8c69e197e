/* Reads the constants section of a deck, and finds where the constants are used. */
#include "src/config/reader.h"

#include "io/base/text.h"
#include "io/expr/expr.h"
#include "io/import/time_table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

enum { LONGEST_NAME = 60 };

/* ---- Reading ---- */

static Status check_name(const Reader *reader, const DeckNode *node)
{
    const char *name = node->key;
    if (!strspn(name, LETTERS) || name[strspn(name, LETTERS "0123456789")] ||
        strlen(name) > LONGEST_NAME)
        return REFUSE(reader, node,
                      "a name has up to %d letters (a to z, A to Z), digits and _, and does not "
                      "start with a digit%s",
                      LONGEST_NAME,
                      strchr(name, ':') ? "; a key's colon needs a space after it" : "");
    if (!name[1] && strchr("xyzt", *name))
        return REFUSE(reader, node, "%s is %s; choose another name", name,
                      *name == 't' ? "the time" : "a coordinate");
    if (strcasecmp(name, "and") == 0 || strcasecmp(name, "or") == 0)
        return REFUSE(reader, node, "%s is an operator; choose another name", name);
    return STATUS_OK;
}

/* A checkpoint's deck is only compared, so its tables stay empty. */
static Status read_table(const Reader *reader, const DeckNode *map, DeckNode *resolved,
                         ConstantFile *file)
{
    static const Key keys[] = {{"table"}, {"column"}, {NULL}};
    FieldSpec *spec = &file->field.spec;
    TRY(check_keys(reader, map, keys));
    TRY(read_input_path(reader, given_entry(map, "table"), &spec->file));
    deck_add(reader->resolved, resolved, "table", DECK_SCALAR, spec->file);
    const DeckNode *column = given_entry(map, "column");
    if (column)
        TRY(read_text(reader, &keys[1], column, resolved, &spec->column));
    if (!reader->known_model && time_table_read(spec->file, spec->column, map->key, &file->table,
                                                reader->error) != STATUS_OK)
        return error_context(reader->error, "%s", spec->where);
    return STATUS_OK;
}

static Status read_source(const Reader *reader, const DeckNode *map, DeckNode *resolved,
                          Constant *constant)
{
    static const Key keys[] = {{"file"},        {"dataset"}, {"column"},
                               {"interpolate"}, {"table"},   {NULL}};
    Config *config = reader->config;
    TRY(check_keys(reader, map, keys));
    const bool table = given_entry(map, "table");
    if (table == (given_entry(map, "file") != NULL))
        return REFUSE(reader, map,
                      "give either a file, for a field, or a table, for a function of time");
    if (config->constant_files == MAX_CONSTANT_FILES)
        return REFUSE(reader, map, "more than %d constants come from files and tables",
                      MAX_CONSTANT_FILES);
    ConstantFile *file = &config->constant_file[config->constant_files++];
    *file = (ConstantFile){constant->name, field_constant(constant->where, &config->setup.grid)};
    resolved = deck_add(reader->resolved, resolved, map->key, DECK_MAP, NULL);
    if (table)
        constant->table = &file->table;
    else
        constant->file = &file->field.cells;
    return table ? read_table(reader, map, resolved, file)
                 : read_file(reader, map, resolved, &file->field.spec);
}

static Status read_constant(const Reader *reader, const DeckNode *node, DeckNode *resolved,
                            Scope *scope)
{
    char where[DECK_WHERE];
    TRY(check_name(reader, node));
    if (scope->count == MAX_DECK_CONSTANTS)
        return REFUSE(reader, node, "more than %d constants", MAX_DECK_CONSTANTS);
    Constant *constant = &scope->constant[scope->count++];
    constant->name = deck_keep(reader->resolved, node->key);
    constant->where = deck_keep(reader->resolved, deck_where(reader->given, node, where));
    TRY(deck_check(reader->resolved, reader->error));
    if (node->kind == DECK_MAP)
        return read_source(reader, node, resolved, constant);
    if (!node->text || !*node->text)
        return refuse_value(reader, node,
                            "a number, an expression, {file: PATH} or {table: PATH, column: NAME}");
    return read_text(reader, &(Key){node->key}, node, resolved, &constant->expression);
}

/* An expression in other constants is recorded as it is, so that it follows them in a later run. */
static void record_number(const Reader *reader, const Constant *constant, DeckNode *resolved)
{
    const Scope *scope = reader->config->constants;
    char number[NUMBER_TEXT];
    if (constant->depends)
        return;
    for (int other = 0; other < scope->count; other++)
        if (expr_mentions(constant->expression, scope->constant[other].name))
            return;
    deck_child(resolved, constant->name)->text =
        deck_keep(reader->resolved, text_number(constant->number, number));
}

Status read_constants(Reader *reader, const DeckNode *map, DeckNode *resolved)
{
    Scope *scope = (Scope *)reader->config->constants;
    for (const DeckNode *node = map->first; node; node = node->next)
        if (node->kind != DECK_NULL)
            TRY(read_constant(reader, node, resolved, scope));
    for (const DeckNode *node = map->first; node; node = node->next)
        if (node->text)
            TRY(check_wording(reader, node));
    TRY(deck_check(reader->resolved, reader->error));
    TRY(scope_resolve(scope, reader->error));
    for (int i = 0; i < scope->count; i++)
        record_number(reader, &scope->constant[i], resolved);
    if (scope->count == 0)
        deck_remove(resolved);
    return STATUS_OK;
}

void constants_free(Config *config)
{
    for (int i = 0; i < config->constant_files; i++) {
        free(config->constant_file[i].field.cells.extremes);
        free(config->constant_file[i].table.row);
    }
    free((Scope *)config->constants);
}

/* ---- Uses ---- */

/* Paths and C source are the texts that are not expressions, but could well hold a name. */
static bool may_be_expression(const DeckNode *node)
{
    const DeckNode *root = node->parent->parent;
    return node != deck_child(deck_child(root, "model"), "code") &&
           node != deck_child(deck_child(root, "output"), "dir") && !deck_names_file(node);
}

/* NOLINTNEXTLINE(misc-no-recursion): trees are at most DECK_MAX_DEPTH deep */
static bool mentions(const DeckNode *node, const char *name)
{
    if (node->text)
        return expr_mentions(node->text, name) && may_be_expression(node);
    for (const DeckNode *child = node->first; child; child = child->next)
        if (mentions(child, name))
            return true;
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): each constant is entered once */
static void mark_used(const DeckNode *constants, const DeckNode *user, bool *used)
{
    bool *own = used;
    for (const DeckNode *entry = constants->first; entry; entry = entry->next, own++)
        if (!*own && mentions(user, entry->key)) {
            *own = true;
            if (entry->text)
                mark_used(constants, entry, used);
        }
}

int constants_list_used_by(const DeckNode *root, const DeckNode *user, const char **names,
                           int count)
{
    const DeckNode *constants = deck_child(root, schema[SECTION_CONSTANTS].name);
    if (!constants || constants->kind != DECK_MAP || !user || user == constants)
        return count;
    bool used[DECK_MAX_KEYS] = {false};
    mark_used(constants, user, used);
    const bool *own = used;
    for (const DeckNode *entry = constants->first; entry; entry = entry->next) {
        int known = 0;
        while (known < count && strcmp(names[known], entry->key) != 0)
            known++;
        if (*own++ && known == count)
            names[count++] = entry->key;
    }
    return count;
}

int constants_list_used(const DeckNode *root, bool resumable, const char **names, int count)
{
    for (const Section *section = schema; section < schema + SECTIONS; section++)
        if (section->resumable == resumable)
            count = constants_list_used_by(root, deck_child(root, section->name), names, count);
    return count;
}

/* ---- Checks that need the rest of the deck ---- */

/* An override may add a constant that the deck uses. Any other new one is a misspelling. */
static Status check_override(const Reader *reader, const DeckNode *node)
{
    if (node->line != DECK_OVERRIDDEN || mentions(deck_root(reader->given), node->key))
        return STATUS_OK;
    if (!node->is_new) {
        reader_warn(reader, node, "nothing in the deck uses this constant, so it has no effect");
        return STATUS_OK;
    }
    const char *names[DECK_MAX_KEYS];
    int count = 0;
    for (const DeckNode *other = node->parent->first; other; other = other->next)
        if (!other->is_new)
            names[count++] = other->key;
    return count > 0 ? refuse_name(reader, node, "constant", node->key, names, count)
                     : REFUSE(reader, node, "the deck neither declares nor uses this constant");
}

/* Otherwise a field T would be taken for the time here, and a field Y for a coordinate. */
static Status refuse_fields(const Reader *reader, const DeckNode *node)
{
    const Config *config = reader->config;
    const int fields = config->model->field_count;
    for (int i = 0; config->typed && node->text && i < fields + config->equations.lets; i++) {
        const char *name =
            i < fields ? config->model->fields[i].name : config->equations.let[i - fields].name;
        if (expr_mentions(node->text, name) && !scope_find(config->constants, name))
            return REFUSE(reader, node,
                          "%s belongs to the equations; this value may use only x, y, z, t and "
                          "constants",
                          name);
    }
    return STATUS_OK;
}

static void warn_of_short_table(const Reader *reader, const DeckNode *node, const TimeTable *table)
{
    const Config *config = reader->config;
    const double first = table->row[0].time, last = table->row[table->rows - 1].time;
    const double end =
        config->time.steps < 0 ? config->time.end : (double)config->time.steps * config->time.dt;
    if (first > 0)
        reader_warn(reader, node, "the table starts at t = %g, and has its first value until then",
                    first);
    if (end > last + 1e-9 * end)
        reader_warn(reader, node,
                    "the table ends at t = %g, and keeps its last value until the run ends at %g",
                    last, end);
}

Status finish_constants(Reader *reader, const DeckNode *map, const DeckNode *initial)
{
    Config *config = reader->config;
    for (const DeckNode *node = map->first; node; node = node->next) {
        TRY(check_override(reader, node));
        TRY(refuse_fields(reader, node));
    }
    for (const DeckNode *node = initial->first; node; node = node->next) {
        const DeckNode *inner = deck_child(node, "expression");
        TRY(refuse_fields(reader, inner ? inner : node));
    }
    for (int i = 0; i < config->constant_files; i++) {
        ConstantFile *file = &config->constant_file[i];
        memcpy(file->field.spec.periodic, config->initial[0].periodic, sizeof(bool[3]));
        if (file->table.rows > 0)
            warn_of_short_table(reader, deck_child(map, file->name), &file->table);
    }
    return STATUS_OK;
}
