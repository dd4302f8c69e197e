/* Private to the deck reader: what its files share.
 *
 * Reading goes through the schema and looks each key up in the deck that was given. Each value goes
 * into the Config and, in one fixed spelling, into a second tree: the resolved deck. config.c calls
 * the readers of the sections, and they call reader.c. */
#pragma once

#include "src/config/names.h"
#include "src/config/schema.h"
#include "src/config/user_model.h"

typedef struct Reader {
    Config *config;
    Deck *given, *resolved;
    double upper[3]; /* grid.upper as given, which the spacing does not give back exactly */
    Error *error;
    const Model *known_model; /* used instead of the one that the deck names; usually NULL */
    Variant variant;          /* what to build of a model that is not built in */
} Reader;

/* ---- config.c ---- */

/* An empty Config, for config_free even after a failure. */
Status config_create(const char *path, Config **config, Error *error);

/* Reads a checkpoint's deck as one for `model`, and adds the defaults to `stored`. */
Status config_resolve_stored(Deck *stored, const Model *model, Config **config, Error *error);
#define STORED_DECK "the checkpoint's deck"

/* Reads all `keys` of `map`. Those of FORM_PLAIN go into the structure at `base`. */
Status read_keys(Reader *reader, const Key *keys, DeckNode *map, DeckNode *resolved, void *base);

/* ---- reader.c: keys and plain values ---- */

/* Sets the error, with the place of `node` in front. */
void reader_fail(const Reader *reader, const DeckNode *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define REFUSE(reader, node, ...) (reader_fail((reader), (node), __VA_ARGS__), STATUS_BAD_INPUT)

/* Adds a warning to the Config, with the place of `node` in front. */
void reader_warn(const Reader *reader, const DeckNode *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

Status refuse_value(const Reader *reader, const DeckNode *node, const char *expected);

/* name_unknown, with the place of `node` in front. */
Status refuse_name(const Reader *reader, const DeckNode *node, const char *what, const char *word,
                   const char *const *names, int count);

/* Refuses the first key of `map` that is none of `names`, or of `keys`. */
Status check_names(const Reader *reader, const DeckNode *map, const char *const *names, int count);
Status check_keys(const Reader *reader, const DeckNode *map, const Key *keys);

/* The entry `name` of `map`, unless it is absent or null. */
DeckNode *given_entry(const DeckNode *map, const char *name);

/* The same, or else a new entry that holds `fallback`; NULL if there is neither. */
DeckNode *entry_or(const Reader *reader, DeckNode *map, const char *name, const char *fallback);

/* One value of any type but text, checked against the key. It is added to `resolved`, under the
 * key's name if that is a map. `resolved` may be NULL. */
Status read_value(const Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved,
                  double *value);
Status read_text(const Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved,
                 const char **text);

/* The entry for `key`, or its default. NULL if it has neither, or its alternative is given. */
Status find_entry(const Reader *reader, const Key *key, DeckNode *map, const DeckNode **node);

/* Reads a key of FORM_PLAIN into the structure at `base`. */
Status read_plain(const Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved,
                  void *base);

/* For the other forms: checks `node`, stores it in the Config, and adds it to `resolved`. */
typedef Status KeyReader(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved);

/* ---- constants.c ---- */

/* The first comes before all other sections, and the second after them. */
Status read_constants(Reader *reader, const DeckNode *map, DeckNode *resolved);
Status finish_constants(Reader *reader, const DeckNode *map, const DeckNode *initial);
void constants_free(Config *config);

/* Adds to the `count` names those of the constants that a stored or resolved deck uses, also
 * through others: in the sections that a resume may change, or else in the rest. Returns the new
 * count. */
int constants_list_used(const DeckNode *root, bool resumable, const char **names, int count);

/* The same for what lies under `user`, which may be NULL. */
int constants_list_used_by(const DeckNode *root, const DeckNode *user, const char **names,
                           int count);

/* ---- grid.c: the grid, and keys that have a value for each axis ---- */

/* The number of axes that grid.cells has if it is valid; 0 if it is missing. */
int peek_dims(const DeckNode *grid);

KeyReader read_cells, read_lower, read_upper, read_shards, read_probes;

/* Reads a point of the grid, which goes into `resolved` under `name`; that is NULL in a list. */
Status read_position(const Reader *reader, const char *name, const DeckNode *node,
                     DeckNode *resolved, double at[3]);

/* ---- stretch.c ---- */

/* Whether the grid is stretched, if it is valid. */
bool peek_stretch(const DeckNode *grid);

KeyReader read_stretch;

/* ---- points.c ---- */

Status read_sources(Reader *reader, const DeckNode *list, DeckNode *resolved);
KeyReader read_receivers;

/* ---- watched.c ---- */

/* Adds an expression to config->watched, if it uses t. The strings must last. */
Status watch_input(const Reader *reader, Watched input);

/* ---- boundary.c ---- */

Status read_boundary(Reader *reader, const DeckNode *map, DeckNode *resolved);

/* ---- model.c: what the model declares ---- */

Status read_model_name(Reader *reader, const DeckNode *map, const DeckNode *grid,
                       DeckNode *resolved);
Status read_parameters(Reader *reader, DeckNode *map, DeckNode *resolved);
Status read_initial(Reader *reader, DeckNode *map, DeckNode *resolved);
Status plan_model(Reader *reader);
KeyReader read_output_fields;

/* Gives every parameter its default, as if that had been written at `place`. */
Status read_fallbacks(Reader *reader, const DeckNode *place);

/* ---- field_spec.c: a value for every cell ---- */

/* `name` is its key in `resolved`. `*varies` is false only for a plain constant. */
Status read_field_spec(const Reader *reader, const char *name, const DeckNode *node,
                       DeckNode *resolved, FieldSpec *spec, bool *varies);

/* For an expression in x, y, z, t and constants. `*varies` tells whether it uses space or time. */
Status check_expression(const Reader *reader, const DeckNode *node, bool *varies);

/* The part of that which looks only at the text: for the name of a file, and for T as the time. */
Status check_wording(const Reader *reader, const DeckNode *node);

/* The keys file, dataset, column and interpolate of `map`. */
Status read_file(const Reader *reader, const DeckNode *map, DeckNode *resolved, FieldSpec *spec);

/* ---- equations.c ---- */

/* The first stands for read_parameters, and the second follows read_boundary. */
Status read_equations(Reader *reader, DeckNode *map, DeckNode *resolved);
Status build_equations(Reader *reader, DeckNode *resolved);

/* One expression. `name` is its key in `resolved`, or NULL in a list. */
Status read_typed(const Reader *reader, const DeckNode *node, const char *name, DeckNode *resolved,
                  Typed *typed);

/* Refuses what is not a list of one entry for each axis. */
Status check_vector_entries(const Reader *reader, const DeckNode *list);

/* Makes the source that has been written for this deck its model. */
Status compile_written_model(const Reader *reader, const char *name, const char *source);

/* ---- fluid.c and fluid_faces.c: navier_stokes ---- */

/* As for equations. */
Status read_fluid(Reader *reader, DeckNode *map, DeckNode *resolved);
Status build_fluid(Reader *reader);

/* Adds the vorticity and Q to output.derived, unless it has those names. */
Status add_fluid_output(const Reader *reader, DeckNode *output);

/* Whether a word has a meaning in its faces. */
bool fluid_takes_word(const char *word);

/* ---- formulas.c: the expressions of the output ---- */

KeyReader read_formulas; /* output.history and output.derived */

/* Adds the expression of `entry` to a list and to `resolved`. `name` is NULL if it has none. */
Status formulas_add(const Reader *reader, const DeckNode *entry, const char *name,
                    DeckNode *resolved, Formulas *list);

/* Gives a whole list one program, as program_compile_joint does. */
Status formulas_compile_joint(const Reader *reader, const DeckNode *node, AxisSet dropped,
                              Formulas *list);
void formulas_free(Formulas *list);

/* Refuses a name that has been given another meaning. */
Status formulas_check_resume(const Formulas *now, const Formulas *before, Error *error);

/* ---- statistics.c ---- */

KeyReader read_averages, read_spectra;

/* ---- dataflow.c ---- */

/* For a user's model whose plan is well formed. It may widen the plan's stencils. */
Status check_dataflow(const Reader *reader);

/* ---- paths.c ---- */

/* The absolute path of the input file that `node` names. */
Status read_input_path(const Reader *reader, const DeckNode *node, const char **path);
Status default_output_dir(const Reader *reader, DeckNode *output);
KeyReader read_output_dir;

/* ---- solver.c ---- */

#define SOLVER_KEYS "solver", "solver_tolerance", "petsc_options"

/* An entry of the section `model` for a key that all models have. NULL if there is none, or if the
 * model has a parameter of that name. */
const DeckNode *given_general(const Reader *reader, const DeckNode *map, const char *name);

Status read_solver(Reader *reader, const DeckNode *map, DeckNode *resolved);
Status check_solver_keys(const Reader *reader); /* once the plan is made */
