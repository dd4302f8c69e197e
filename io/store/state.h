/* Reads what checkpoints and snapshots have in common: named fields on a grid, at one time. */
#pragma once

#include "io/base/h5.h"
#include "io/store/seal.h"

enum { STATE_FIELDS = CURLEW_MAX_FIELDS + CURLEW_MAX_DERIVED, STATE_NAME = 64 };

/* Its values take 4 bytes: f32, or u32 if `integer`. */
typedef struct StateField {
    char name[STATE_NAME];
    bool integer;
} StateField;

/* A checkpoint's fields are the eight words of the cell, in order. */
typedef struct State {
    FileKind kind;
    char model[STATE_NAME];
    CurlewGrid grid;
    int64_t step;
    double time;
    char digest[DIGEST_TEXT]; /* empty if the file carries none */
    int fields;
    StateField field[STATE_FIELDS];
    bool vector; /* whether a snapshot also shows some fields as the vector STATE_VECTOR */
} State;

#define STATE_VECTOR "velocity"

/* The position of the field called `name`, or -1. */
int state_find(const State *state, const char *name);

/* The member of the compound in /cells that holds a word, whatever the model calls it. */
const char *state_word_name(int word);

/* "64 x 48", x first. */
enum { GRID_TEXT = 72 };
const char *state_grid_text(const CurlewGrid *grid, char text[GRID_TEXT]);

/* The grid's lengths, slowest first, as HDF5 wants them. */
void state_shape(const CurlewGrid *grid, hsize_t shape[3]);

/* Opens a file, for h5_close, and describes it. It verifies no checksum, so it also takes files
 * that other tools have edited or compressed. */
Status state_open(const char *path, hid_t *file, State *state, Error *error);

/* For reading a file in bounded memory. Returns a box of at most STATE_PIECE cells that starts at
 * linear index `first` of the grid, which must be 0 or where the previous box ended. */
enum { STATE_PIECE = 1 << 18 };
Box state_piece(const CurlewGrid *grid, int64_t first);

/* A value as state_read gives it. */
typedef union StateValue {
    float real;
    uint32_t integer;
} StateValue;

static inline double state_number(const StateField *field, StateValue value)
{
    return field->integer ? (double)value.integer : (double)value.real;
}

/* Fills a dense array with one field over `box`. */
Status state_read(hid_t file, const State *state, int field, Box box, StateValue *values,
                  Error *error);

/* The grid that the root attributes give; false if they give none. */
bool state_read_grid(hid_t file, CurlewGrid *grid);

/* Reads a root attribute that has exactly `count` values. */
bool state_attribute(hid_t file, const char *name, hid_t type, int count, void *values);
