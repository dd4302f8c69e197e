/* Reads what checkpoints and snapshots have in common: named fields on a grid, at one time. */
#pragma once

#include "io/base/h5.h"
#include "io/base/text.h"
#include "io/store/seal.h"

enum { STATE_FIELDS = 256, STATE_NAME = 64 };

/* Its values are f32, or u32 if `integer`, or f64 if `wide`. */
typedef struct StateField {
    char name[STATE_NAME];
    bool integer, wide;
    /* A bit for each axis along which a checkpoint has it on the cells' high faces, and a snapshot
     * has the means of their two faces. It is written as the dataset's attribute `staggered`. */
    uint8_t staggered;
} StateField;

/* A checkpoint's fields are the members of a cell's record, in order. Either all are wide or none.
 */
typedef struct State {
    FileKind kind;
    char model[STATE_NAME];
    Grid grid;
    int64_t step;
    double time;
    char digest[DIGEST_TEXT]; /* empty if the file carries none */
    int fields;
    StateField field[STATE_FIELDS];
    bool vector;     /* whether a snapshot also shows some fields as the vector STATE_VECTOR */
    bool pinn_cells; /* a checkpoint of format 1: its records are PinnCell32, and its fields the
                        eight words */
    bool stretched;  /* along its last axis. state_open leaves grid.edges to state_read_edges */
    char axes[4]; /* their letters, where an average has dropped some; a writer may leave it "" */
} State;

static inline char state_axis(const State *state, int axis)
{
    return (state->axes[0] ? state->axes : "xyz")[axis];
}

#define STATE_VECTOR "velocity"

/* The position of the field called `name`, or -1. */
int state_find(const State *state, const char *name);

/* How a field is stored. The type is one of HDF5's own, and is not to be closed. */
hid_t state_field_type(const StateField *field);

/* Whether any field is wide, and "double" or "single" to match. */
bool state_is_wide(const State *state);
const char *state_precision(const State *state);

/* The size of a checkpoint's record. */
int state_cell_bytes(const State *state);

/* The member of the compound in /cells that holds a word in format 1, whatever the model calls it.
 */
const char *state_word_name(int word);

/* The member that holds a field of a checkpoint, in either format. */
const char *state_member_name(const State *state, int field);

/* A value with enough digits to tell it from any other f64 if `wide`, or else f32. */
const char *state_value_text(double value, bool wide, char text[NUMBER_TEXT]);

/* "64 x 48", x first. */
enum { GRID_TEXT = 72 };
const char *state_grid_text(const Grid *grid, char text[GRID_TEXT]);

/* The grid's lengths, slowest first, as HDF5 wants them. */
void state_shape(const Grid *grid, hsize_t shape[3]);

/* Opens a file, for h5_close, and describes it. It verifies no checksum, so it also takes files
 * that other tools have edited or compressed. */
Status state_open(const char *path, hid_t *file, State *state, Error *error);

/* For reading a file in bounded memory. Returns a box of at most STATE_PIECE cells that starts at
 * linear index `first` of the grid, which must be 0 or where the previous box ended. */
enum { STATE_PIECE = 1 << 18 };
Box state_piece(const Grid *grid, int64_t first);

/* Fills a dense array with one field over `box`. Values that differ in the file differ here. */
Status state_read(hid_t file, const State *state, int field, Box box, double *values, Error *error);

/* Gives a stretched grid its edges, for state_free. */
Status state_read_edges(hid_t file, State *state, Error *error);
void state_free(State *state);

/* Whether a file's last axis is stretched. If so, /edges has its edges, also in a checkpoint. */
bool state_is_stretched(hid_t file);

/* The grid that the root attributes give; false if they give none. */
bool state_read_grid(hid_t file, Grid *grid);

/* Reads a root attribute that has exactly `count` values. */
bool state_attribute(hid_t file, const char *name, hid_t type, int count, void *values);
