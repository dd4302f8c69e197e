/* Values for every cell of a grid, from an expression or a file. Only the box that is asked for is
 * ever in memory, and a cell's value does not depend on the box it is read in. */
#pragma once

#include "io/expr/scope.h"
#include "io/import/feed.h"

/* Exactly one of `expression` and `file` is set, or neither if the deck gave nothing. */
typedef struct FieldSpec {
    const char *where; /* for messages: "deck.yaml:12: initial.u" */
    const char *expression;
    const char *file;       /* HDF5, which includes NetCDF-4; .npy; or CSV */
    const char *dataset;    /* HDF5; may be NULL if there is only one candidate */
    const char *column;     /* CSV; may be NULL for a single column or a bare table */
    bool fed;               /* `expression` is FEED_WORD */
    const Feed *feed;       /* the values if `fed`; NULL unless a program supplies them */
    const char *filter;     /* stages for the engine to put the values through, or NULL */
    bool interpolate;       /* from the file's own grid */
    bool keeps_detail;      /* that of a snapshot or checkpoint, by interpolating at high order */
    bool periodic[3];       /* the axes along which interpolation may wrap round */
    bool at_start;          /* an expression is taken at t = 0, and does not change */
    bool single;            /* the values are for a run in single precision; see field_read */
    const Scope *constants; /* that the expression may use, or NULL */
} FieldSpec;

typedef struct Field Field;

/* A file holds one frame shaped like the grid, [z][y][x], or several along a leading axis.
 * If it names its axes or has coordinates, those place the values instead. */
Status field_open(const FieldSpec *spec, const Grid *grid, Field **field, Error *error);
void field_close(Field *field); /* accepts NULL */

/* A file as a constant of expressions. It must hold one frame. */
typedef struct FieldConstant {
    CellFile cells;
    FieldSpec spec;
} FieldConstant;

/* The caller fills in the rest of the spec. */
FieldConstant field_constant(const char *where, const Grid *grid);
Status field_open_constant(const FieldConstant *constant, Field **field, Error *error);

/* What the user should be told about how files were placed on the grid. */
enum { FIELD_MOST_WARNINGS = 8, FIELD_WARNING_TEXT = 1500 };
typedef struct FieldWarnings {
    int count;
    char text[FIELD_MOST_WARNINGS][FIELD_WARNING_TEXT];
} FieldWarnings;

/* Adds `text`, unless it is NULL or the list is full. */
void field_warnings_add(FieldWarnings *warnings, const char *text);

/* A warning about how the file was placed on the grid, or NULL. */
const char *field_warning(const Field *field);

/* Whether the expression uses t, or the file has more than one frame. */
bool field_changes(const Field *field);

/* The frames in the file; 0 for an expression, and INT64_MAX for a feed. */
int64_t field_frames(const Field *field);

/* Fills the dense array `values` for `box`. An expression is evaluated at the cell centres at
 * `time`; a file gives frame `frame`. NaN and infinities pass through. Reading frame after frame,
 * each in boxes of rising position, costs time in proportion to the file and no extra memory.
 * An expression's box may start at index -1; that of a file must lie in the grid.
 *
 * The values have all the precision of their source, unless the spec is `single`. Then some come
 * rounded to f32 already, and the caller rounds the rest, after the filter if there is one. */
Status field_read(Field *field, Box box, double time, int64_t frame, double *values, Error *error);
