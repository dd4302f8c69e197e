/* Curlew as a library: a simulation that your program steps, feeds and looks into.
 *
 *     CurlewError error;
 *     CurlewSimulation *simulation;
 *     if (curlew_create(MPI_COMM_WORLD, &(CurlewOptions){.deck = "a.yaml"}, &simulation, &error) ||
 *         curlew_step(simulation, CURLEW_TO_THE_END, &error))
 *         fprintf(stderr, "%s\n", error.message);
 *     curlew_destroy(simulation);
 *
 * A collective function is called by every rank of the simulation's communicator, with the same
 * arguments, and gives all of them the same status and message. Any `error` may be NULL. The
 * library never prints or exits. Any number of simulations may exist at once, but only one thread
 * at a time may call the library. Arrays of three are in the order x, y, z. */
#ifndef CURLEW_H
#define CURLEW_H

#include <curlew/cell.h>

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The N of libcurlew.so.N. It rises when a function or a structure here changes incompatibly. */
#define CURLEW_ABI_VERSION 1

#define CURLEW_API __attribute__((visibility("default")))

/* The release of the library that is loaded, as "0.1.0", and its CURLEW_ABI_VERSION. */
CURLEW_API const char *curlew_version(void);
CURLEW_API int curlew_abi_version(void);

/* The same numbers as the program's exit statuses. */
typedef enum CurlewStatus {
    CURLEW_OK = 0,
    CURLEW_FAILED = 1,
    CURLEW_BAD_INPUT = 2,
    CURLEW_UNSTABLE = 3,
    CURLEW_STOPPED = 75 /* time.wall_minutes ran out, and the output folder has a checkpoint */
} CurlewStatus;

typedef struct CurlewError {
    char message[1024];
} CurlewError;

/* ---- Beginning and ending ---- */

typedef struct CurlewSimulation CurlewSimulation;

/* Whether to write the deck's output folder, and how to treat results that are there. */
typedef enum CurlewOutput {
    CURLEW_OUTPUT_NONE,
    CURLEW_OUTPUT_NEW,    /* refuse them */
    CURLEW_OUTPUT_RESUME, /* go on from their newest checkpoint */
    CURLEW_OUTPUT_FORCE   /* replace them */
} CurlewOutput;

/* Zero is each member's default. Only `warn` and `context` are used after curlew_create. */
typedef struct CurlewOptions {
    const char *deck; /* its path */
    /* The deck itself, as YAML. `deck` then only names it and places its input files. */
    const char *text;
    const char *const *overrides; /* KEY=VALUE words, ending with NULL */
    CurlewOutput output;
    void (*warn)(void *context, const char *text); /* called on rank 0 */
    void *context;
} CurlewOptions;

/* Collective. Every rank of `comm` gets a shard, and messages go through a duplicate of it. With
 * MPI_COMM_NULL this process runs alone and need not start MPI. On failure `*simulation` is NULL.
 * The second form takes a Fortran handle, for other languages, or NULL to run alone. */
CURLEW_API CurlewStatus curlew_create(MPI_Comm comm, const CurlewOptions *options,
                                      CurlewSimulation **simulation, CurlewError *error);
CURLEW_API CurlewStatus curlew_create_fortran(const MPI_Fint *comm, const CurlewOptions *options,
                                              CurlewSimulation **simulation, CurlewError *error);

/* Collective. Ends the simulation, and frees all but its cells and what describes them. An output
 * folder that is not complete gets a checkpoint to resume from. Calling it again does nothing. */
CURLEW_API CurlewStatus curlew_finish(CurlewSimulation *simulation, CurlewError *error);

/* Frees everything; accepts NULL. It is collective unless curlew_finish came first. */
CURLEW_API void curlew_destroy(CurlewSimulation *simulation);

/* ---- Stepping ---- */

#define CURLEW_TO_THE_END INT64_MAX

/* Collective. Takes `steps` steps, or as many as are left until the deck's end; asking for more
 * after that is an error. How a run is split into calls does not change its bits. After
 * CURLEW_UNSTABLE or a bad frame, the cells and the clock hold the last good state. */
CURLEW_API CurlewStatus curlew_step(CurlewSimulation *simulation, int64_t steps,
                                    CurlewError *error);

/* Local. Gives a model parameter that the deck sets to `feed` its frames for the next `count`
 * steps. A frame is one value for each cell of this rank's shard, in the cells' order. They are
 * copied, and replace any that are unused. The last holds until more come. Either call serves
 * either precision; a single-precision run rounds the doubles. */
CURLEW_API CurlewStatus curlew_feed(CurlewSimulation *simulation, const char *parameter,
                                    const float *frames, int64_t count, CurlewError *error);
CURLEW_API CurlewStatus curlew_feed_double(CurlewSimulation *simulation, const char *parameter,
                                           const double *frames, int64_t count, CurlewError *error);

typedef struct CurlewClock {
    int64_t step;
    double time, dt;
    int done; /* the deck's end, or the model's stopping test, has been reached */
} CurlewClock;

CURLEW_API CurlewClock curlew_clock(const CurlewSimulation *simulation);

/* ---- Looking in ---- */

/* This rank's part of the grid. An unused axis has one cell. Along an axis, the centre of the
 * shard's cell i is at lower + (first + i + 0.5) * spacing. With grid.stretch, the last axis has
 * NaN for its spacing. */
typedef struct CurlewShard {
    int dims;
    int64_t first[3], count[3];
    int64_t grid[3]; /* cells of the whole grid */
    double lower[3], spacing[3];
} CurlewShard;

CURLEW_API CurlewShard curlew_shard(const CurlewSimulation *simulation);

/* The coordinate that lies `place` cells from the low wall, on any grid; NaN if that is outside it.
 * The centre of the shard's cell i has the place first + i + 0.5. */
CURLEW_API double curlew_coordinate(const CurlewSimulation *simulation, int axis, double place);

typedef enum CurlewValueType { CURLEW_F32, CURLEW_F64, CURLEW_U32 } CurlewValueType;

/* A field on this rank. Along an axis, its value i has the place first + i + offset.
 * The offset is 0.5 at the cells' centres, 1 on their high faces, where the field is staggered, and
 * 0 at their lower corners, where `flow` keeps vorticity and psi.
 *
 * Between two walls, a staggered field has one value more than there are cells. The last value of
 * the field lies on the high wall; a dirichlet condition there undoes what you write to it. The
 * values on the low wall are a field of their own, such as "u.x_low", or "w.x_low.y_low" where two
 * walls meet. It exists unless the condition there is dirichlet. A write to "u" leaves it as it is,
 * so to replace a staggered field, write to its low walls too. */
typedef struct CurlewFieldInfo {
    const char *name;
    CurlewValueType type;
    unsigned low_walls; /* the axes whose low walls it lies on, with x as bit 0; or 0 */
    int temporary;      /* no output shows it, but the model keeps it from step to step */
    /* That of the shard. Across a low wall it is 1, or 0 if the shard does not touch that wall. */
    int64_t count[3];
    double offset[3];
} CurlewFieldInfo;

/* Lists the model's fields in order, then the temporaries that it keeps, and then the low walls.
 * The name is NULL past the last. A leapfrog model keeps a field's previous values in a temporary,
 * so a write to the field alone changes its rate too. Before the first step, that temporary is the
 * rate. */
CURLEW_API int curlew_field_count(const CurlewSimulation *simulation);
CURLEW_API CurlewFieldInfo curlew_field_info(const CurlewSimulation *simulation, int index);

/* Value (i, j, k) is at (char *)data + i * stride[0] + j * stride[1] + k * stride[2]. Strides are
 * in bytes, and may differ from field to field. */
typedef struct CurlewView {
    void *data;
    int64_t stride[3];
    int device; /* the CUDA device whose primary context holds `data`, or -1 for the host */
    CurlewFieldInfo field;
} CurlewView;

/* Local. The live values of a field, with no halo. They stay at this address until curlew_destroy.
 * Between calls you may write to them: the next collective call takes that as the new state. */
CURLEW_API CurlewStatus curlew_field(CurlewSimulation *simulation, const char *name,
                                     CurlewView *view, CurlewError *error);

/* Local. The same values on the simulation's GPU; an error on the CPU. They too stay until
 * curlew_destroy, and are current when a call returns. Between two collective calls, write to
 * fields there or on the host but not to both. The next one waits for all work in that context, and
 * takes the writes in. */
CURLEW_API CurlewStatus curlew_device_field(CurlewSimulation *simulation, const char *name,
                                            CurlewView *view, CurlewError *error);

/* All of the shard's live cells, x fastest, under the same rules as a field. Only the models of
 * release 0.1 and those of interface 1 have PinnCell32, and only in single precision. For any other
 * model the first gives NULL, and the second an error. */
CURLEW_API PinnCell32 *curlew_cells(CurlewSimulation *simulation);
CURLEW_API CurlewStatus curlew_device_cells(CurlewSimulation *simulation, PinnCell32 **cells,
                                            int *device, CurlewError *error);

/* The model's name for a word of PinnCell32, or NULL if no field lives there. */
CURLEW_API const char *curlew_field_name(const CurlewSimulation *simulation, CurlewWord word);

/* The offset of a word's values, as in CurlewFieldInfo. It is the same along each axis. */
CURLEW_API double curlew_field_offset(const CurlewSimulation *simulation, CurlewWord word);

/* The deck with every default filled in, as YAML. */
CURLEW_API const char *curlew_deck(const CurlewSimulation *simulation);

/* The diagnostics are the columns of history.csv after step and time, probes included. A name is
 * NULL past the last. curlew_diagnostics is collective, and sets one value for each. */
CURLEW_API int curlew_diagnostic_count(const CurlewSimulation *simulation);
CURLEW_API const char *curlew_diagnostic_name(const CurlewSimulation *simulation, int index);
CURLEW_API CurlewStatus curlew_diagnostics(CurlewSimulation *simulation, double *values,
                                           CurlewError *error);

/* Collective. The hash of all cells, as in summary.json. */
enum { CURLEW_DIGEST_TEXT = 33 };
CURLEW_API CurlewStatus curlew_digest(CurlewSimulation *simulation, char text[CURLEW_DIGEST_TEXT],
                                      CurlewError *error);

/* ---- Checkpoints: the program's own format, for any number of ranks ---- */

/* Collective. The file appears whole or not at all. */
CURLEW_API CurlewStatus curlew_checkpoint(CurlewSimulation *simulation, const char *path,
                                          CurlewError *error);

/* Collective. Takes the cells and the clock from a checkpoint, by the rules of --restart. A refusal
 * changes nothing. A simulation that writes an output folder cannot be restored; resume it. */
CURLEW_API CurlewStatus curlew_restore(CurlewSimulation *simulation, const char *path,
                                       CurlewError *error);

/* ---- Filtering measured data: this needs no simulation and no MPI, and any thread may call it
 * ---- */

enum { CURLEW_MAX_FILTER_STAGES = 16 };

typedef struct CurlewFilterCount {
    const char *name;
    int64_t rejected, changed;
    int64_t missing; /* samples that are not finite after this stage */
} CurlewFilterCount;

typedef struct CurlewFilterReport {
    int stages;
    CurlewFilterCount stage[CURLEW_MAX_FILTER_STAGES];
} CurlewFilterReport;

/* Filters a series or a field of `dims` axes, count[0] the fastest. `stages` is written as for
 * `curlew filter --stages`, and NULL is "clean". `out` is `in`, or does not overlap it. `report`
 * may be NULL. After a success, the message in `error` is empty or a warning. */
CURLEW_API CurlewStatus curlew_filter(const char *stages, int dims, const int64_t *count,
                                      const double *in, double *out, CurlewFilterReport *report,
                                      CurlewError *error);

#ifdef __cplusplus
}
#endif

#endif
