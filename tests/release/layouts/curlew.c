#include <curlew.h>
#include <curlew/adamw.h>

#include "assertions.h"

STRUCT(PinnCell32, 32, 32);
MEMBER(PinnCell32, param_w, 0, float);
MEMBER(PinnCell32, spatial_u, 4, float);
MEMBER(PinnCell32, spatial_v, 8, float);
MEMBER(PinnCell32, adaptive_gain, 12, float);
MEMBER(PinnCell32, cell_status, 16, uint32_t);
MEMBER(PinnCell32, coordinate_id, 20, uint32_t);
MEMBER(PinnCell32, spare, 24, float[2]);

VALUE(CURLEW_NO_WORD, -1);
VALUE(CURLEW_PARAM_W, 0);
VALUE(CURLEW_SPATIAL_U, 1);
VALUE(CURLEW_SPATIAL_V, 2);
VALUE(CURLEW_ADAPTIVE_GAIN, 3);
VALUE(CURLEW_CELL_STATUS, 4);
VALUE(CURLEW_COORDINATE_ID, 5);
VALUE(CURLEW_SPARE_0, 6);
VALUE(CURLEW_SPARE_1, 7);
VALUE(CURLEW_WORDS, 8);

VALUE(CURLEW_CELL_NOMINAL, 0);
VALUE(CURLEW_CELL_REJECTED, 2);
VALUE(CURLEW_CELL_SOLID, 4);
FUNCTION(curlew_word_is_integer, int (CurlewWord));
FUNCTION(curlew_version, const char *(void));
FUNCTION(curlew_abi_version, int (void));

VALUE(CURLEW_OK, 0);
VALUE(CURLEW_FAILED, 1);
VALUE(CURLEW_BAD_INPUT, 2);
VALUE(CURLEW_UNSTABLE, 3);
VALUE(CURLEW_STOPPED, 75);

STRUCT(CurlewError, 1024, 1);
MEMBER(CurlewError, message, 0, char[1024]);

VALUE(CURLEW_OUTPUT_NONE, 0);
VALUE(CURLEW_OUTPUT_NEW, 1);
VALUE(CURLEW_OUTPUT_RESUME, 2);
VALUE(CURLEW_OUTPUT_FORCE, 3);

STRUCT(CurlewOptions, 48, 8);
MEMBER(CurlewOptions, deck, 0, const char *);
MEMBER(CurlewOptions, text, 8, const char *);
MEMBER(CurlewOptions, overrides, 16, const char *const *);
MEMBER(CurlewOptions, output, 24, CurlewOutput);
MEMBER(CurlewOptions, warn, 32, void (*)(void *, const char *));
MEMBER(CurlewOptions, context, 40, void *);
FUNCTION(curlew_create, CurlewStatus (MPI_Comm, const CurlewOptions *, CurlewSimulation **, CurlewError *));
FUNCTION(curlew_create_fortran, CurlewStatus (const int *, const CurlewOptions *, CurlewSimulation **, CurlewError *));
FUNCTION(curlew_finish, CurlewStatus (CurlewSimulation *, CurlewError *));
FUNCTION(curlew_destroy, void (CurlewSimulation *));
FUNCTION(curlew_step, CurlewStatus (CurlewSimulation *, int64_t, CurlewError *));
FUNCTION(curlew_feed, CurlewStatus (CurlewSimulation *, const char *, const float *, int64_t, CurlewError *));

STRUCT(CurlewClock, 32, 8);
MEMBER(CurlewClock, step, 0, int64_t);
MEMBER(CurlewClock, time, 8, double);
MEMBER(CurlewClock, dt, 16, double);
MEMBER(CurlewClock, done, 24, int);
FUNCTION(curlew_clock, CurlewClock (const CurlewSimulation *));

STRUCT(CurlewShard, 128, 8);
MEMBER(CurlewShard, dims, 0, int);
MEMBER(CurlewShard, first, 8, int64_t[3]);
MEMBER(CurlewShard, count, 32, int64_t[3]);
MEMBER(CurlewShard, grid, 56, int64_t[3]);
MEMBER(CurlewShard, lower, 80, double[3]);
MEMBER(CurlewShard, spacing, 104, double[3]);
FUNCTION(curlew_shard, CurlewShard (const CurlewSimulation *));
FUNCTION(curlew_cells, PinnCell32 *(CurlewSimulation *));
FUNCTION(curlew_device_cells, CurlewStatus (CurlewSimulation *, PinnCell32 **, int *, CurlewError *));
FUNCTION(curlew_field_name, const char *(const CurlewSimulation *, CurlewWord));
FUNCTION(curlew_deck, const char *(const CurlewSimulation *));
FUNCTION(curlew_diagnostic_count, int (const CurlewSimulation *));
FUNCTION(curlew_diagnostic_name, const char *(const CurlewSimulation *, int));
FUNCTION(curlew_diagnostics, CurlewStatus (CurlewSimulation *, double *, CurlewError *));

VALUE(CURLEW_DIGEST_TEXT, 33);
FUNCTION(curlew_digest, CurlewStatus (CurlewSimulation *, char *, CurlewError *));
FUNCTION(curlew_checkpoint, CurlewStatus (CurlewSimulation *, const char *, CurlewError *));
FUNCTION(curlew_restore, CurlewStatus (CurlewSimulation *, const char *, CurlewError *));

VALUE(CURLEW_MAX_FILTER_STAGES, 16);

STRUCT(CurlewFilterCount, 32, 8);
MEMBER(CurlewFilterCount, name, 0, const char *);
MEMBER(CurlewFilterCount, rejected, 8, int64_t);
MEMBER(CurlewFilterCount, changed, 16, int64_t);
MEMBER(CurlewFilterCount, missing, 24, int64_t);

STRUCT(CurlewFilterReport, 520, 8);
MEMBER(CurlewFilterReport, stages, 0, int);
MEMBER(CurlewFilterReport, stage, 8, CurlewFilterCount[16]);
FUNCTION(curlew_filter, CurlewStatus (const char *, int, const int64_t *, const double *, double *, CurlewFilterReport *, CurlewError *));

STRUCT(CurlewAdamwGroup, 32, 8);
MEMBER(CurlewAdamwGroup, count, 0, int64_t);
MEMBER(CurlewAdamwGroup, learning_rate, 8, double);
MEMBER(CurlewAdamwGroup, weight_decay, 16, double);
MEMBER(CurlewAdamwGroup, depth, 24, int);

STRUCT(CurlewAdamw, 48, 8);
MEMBER(CurlewAdamw, beta1, 0, double);
MEMBER(CurlewAdamw, beta2, 8, double);
MEMBER(CurlewAdamw, epsilon, 16, double);
MEMBER(CurlewAdamw, layer_decay, 24, double);
MEMBER(CurlewAdamw, threads, 32, int);
MEMBER(CurlewAdamw, groups, 36, int);
MEMBER(CurlewAdamw, group, 40, const CurlewAdamwGroup *);
FUNCTION(curlew_adamw_step, CurlewStatus (const CurlewAdamw *, int64_t, float *, const float *, float *, float *, CurlewError *));

VALUE(CURLEW_ABI_VERSION, 1);
#ifndef CURLEW_ADAMW_DEFAULTS
#error CURLEW_ADAMW_DEFAULTS is gone
#endif
#ifndef CURLEW_API
#error CURLEW_API is gone
#endif
VALUE(CURLEW_TO_THE_END, 9223372036854775807);
