/* Reads a field's values from an expression, a file or an embedding program's frames. */
#include "io/import/field.h"

#include "io/base/file.h"
#include "io/expr/expr.h"
#include "io/import/field_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct Field {
    Path where, warning;
    Grid grid;
    int64_t frames;
    Expr *expression;
    FieldFile *file;
    const Feed *feed;
    bool at_start;
    bool rounded; /* in single precision, a filter gets only a file's values unrounded */
};

static Status open_source(Field *field, const FieldSpec *spec, Error *error)
{
    if (spec->fed && !spec->feed)
        return FAIL(error, STATUS_BAD_INPUT,
                    "`" FEED_WORD "` is for a program that embeds Curlew and hands it frames; "
                    "give an expression or a file");
    if (spec->fed) {
        field->feed = spec->feed;
        field->frames = INT64_MAX;
        return STATUS_OK;
    }
    if (spec->expression)
        return expr_compile(spec->expression, spec->constants, &field->expression, error);
    if (!spec->file)
        return FAIL(error, STATUS_BAD_INPUT, "expected an expression or a file, found neither");
    TRY(field_file_open(spec, &field->grid, &field->file, error));
    const Fit *fit = field_file_fit(field->file);
    field->frames = fit->frames;
    if (*fit->warnings)
        field->warning = path_of("%s: %s: %s", field->where.text, spec->file, fit->warnings);
    return STATUS_OK;
}

Status field_open(const FieldSpec *spec, const Grid *grid, Field **field, Error *error)
{
    Field *opened = allocate(1, sizeof *opened, error);
    *field = NULL;
    if (!opened)
        return STATUS_FAILED;
    opened->grid = *grid;
    opened->at_start = spec->at_start;
    opened->rounded = spec->single && spec->filter && !spec->file;
    const char *where = spec->where ? spec->where : "field";
    opened->where = path_of("%s", where);
    const Status status = open_source(opened, spec, error);
    if (status != STATUS_OK) {
        field_close(opened);
        error_context(error, "%s", where);
        return status;
    }
    *field = opened;
    return STATUS_OK;
}

void field_close(Field *field)
{
    if (!field)
        return;
    expr_free(field->expression);
    field_file_close(field->file);
    free(field);
}

bool field_changes(const Field *field)
{
    return field->expression ? expr_uses_time(field->expression) && !field->at_start
                             : field->frames > 1;
}

int64_t field_frames(const Field *field)
{
    return field->frames;
}

void field_warnings_add(FieldWarnings *warnings, const char *text)
{
    if (text && warnings->count < FIELD_MOST_WARNINGS)
        snprintf(warnings->text[warnings->count++], FIELD_WARNING_TEXT, "%s", text);
}

const char *field_warning(const Field *field)
{
    return *field->warning.text ? field->warning.text : NULL;
}

Status field_read(Field *field, Box box, double time, int64_t frame, double *values, Error *error)
{
    Status status = STATUS_OK;
    if (field->feed)
        feed_read(field->feed, box, frame, values);
    else if (field->expression)
        status = expr_evaluate(field->expression, &field->grid, box, field->at_start ? 0 : time,
                               values, error);
    else
        status = field_file_read(field->file, box, frame, values, error);
    if (status)
        return error_context(error, "%s", field->where.text);
    for (int64_t i = 0; field->rounded && i < box_count(box); i++)
        values[i] = (float)values[i];
    return STATUS_OK;
}

/* ---- A file as a constant ---- */

Status field_open_constant(const FieldConstant *constant, Field **field, Error *error)
{
    const FieldSpec *spec = &constant->spec;
    TRY(field_open(spec, constant->cells.grid, field, error));
    const int64_t frames = field_frames(*field);
    if (frames == 1)
        return STATUS_OK;
    field_close(*field);
    *field = NULL;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: expected one value for each cell, but %s has %" PRId64 " times as many",
                spec->where, spec->file, frames);
}

static Status open_reader(const CellFile *cells, void **reader, Error *error)
{
    Field *field = NULL;
    TRY(field_open_constant((const FieldConstant *)cells, &field, error));
    *reader = field;
    return STATUS_OK;
}

static Status read_cells(void *reader, Box box, double *values, Error *error)
{
    return field_read(reader, box, 0, 0, values, error);
}

static void close_reader(void *reader)
{
    field_close(reader);
}

FieldConstant field_constant(const char *where, const Grid *grid)
{
    return (FieldConstant){{grid, open_reader, read_cells, close_reader}, {where}};
}
