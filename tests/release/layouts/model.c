#include <curlew/integrate.h>
#include <curlew/model.h>
#include <curlew/launch.h>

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

VALUE(CURLEW_MAX_PORTS, 20);
VALUE(CURLEW_MAX_CONSTANTS, 24);

VALUE(CURLEW_PLAIN, 0);
VALUE(CURLEW_AVX2, 1);
VALUE(CURLEW_AVX512, 2);
VALUE(CURLEW_NEON, 3);
VALUE(CURLEW_ISAS, 4);

STRUCT(CurlewBlock, 384, 8);
MEMBER(CurlewBlock, in, 0, const float *[20]);
MEMBER(CurlewBlock, out, 160, float *[20]);
MEMBER(CurlewBlock, n, 320, ptrdiff_t[3]);
MEMBER(CurlewBlock, stride, 344, ptrdiff_t[3]);
MEMBER(CurlewBlock, k, 368, const float *);
MEMBER(CurlewBlock, dt, 376, float);

STRUCT(CurlewImage, 16, 8);
MEMBER(CurlewImage, unit, 0, const char *);
MEMBER(CurlewImage, code, 8, const void *);

STRUCT(CurlewKernel, 112, 8);
MEMBER(CurlewKernel, name, 0, const char *);
MEMBER(CurlewKernel, sweep, 8, CurlewSweep *[4][3]);
MEMBER(CurlewKernel, image, 104, const CurlewImage *);

STRUCT(CurlewResult, 84, 4);
MEMBER(CurlewResult, value, 0, float[20]);
MEMBER(CurlewResult, ports, 80, unsigned int);

STRUCT(CurlewPoint, 40, 8);
MEMBER(CurlewPoint, dims, 0, int);
MEMBER(CurlewPoint, dt, 4, float);
MEMBER(CurlewPoint, k, 8, const float *);
MEMBER(CurlewPoint, block, 16, const CurlewBlock *);
MEMBER(CurlewPoint, at, 24, ptrdiff_t);
MEMBER(CurlewPoint, result, 32, CurlewResult *);
FUNCTION(curlew_at, float (CurlewPoint, int, int, int, int));
FUNCTION(curlew_put, void (CurlewPoint, int, float));
FUNCTION(curlew_get, float (CurlewPoint, int));
FUNCTION(curlew_along, float (CurlewPoint, int, int, int));
FUNCTION(curlew_d1, float (CurlewPoint, int, int));
FUNCTION(curlew_d2, float (CurlewPoint, int, int));
FUNCTION(curlew_laplacian, float (CurlewPoint, int, const float *));
FUNCTION(curlew_min, float (float, float));
FUNCTION(curlew_max, float (float, float));
FUNCTION(curlew_store, void (const CurlewBlock *, ptrdiff_t, const CurlewResult *));

VALUE(CURLEW_MODEL_INTERFACE, 1);
VALUE(CURLEW_MAX_PARAMETERS, 32);
VALUE(CURLEW_MAX_FIELDS, 8);
VALUE(CURLEW_MAX_DIAGNOSTICS, 12);
VALUE(CURLEW_MAX_DERIVED, 4);
VALUE(CURLEW_MAX_SLOTS, 32);
VALUE(CURLEW_MAX_STAGES, 16);
VALUE(CURLEW_MAX_RADIUS, 8);

VALUE(CURLEW_NUMBER, 0);
VALUE(CURLEW_FLAG, 1);
VALUE(CURLEW_CHOICE, 2);
VALUE(CURLEW_FIELD, 3);
VALUE(CURLEW_TEXT, 4);

STRUCT(CurlewParameter, 56, 8);
MEMBER(CurlewParameter, name, 0, const char *);
MEMBER(CurlewParameter, type, 8, CurlewType);
MEMBER(CurlewParameter, fallback, 16, const char *);
MEMBER(CurlewParameter, help, 24, const char *);
MEMBER(CurlewParameter, choices, 32, const char *);
MEMBER(CurlewParameter, min, 40, double);
MEMBER(CurlewParameter, max, 48, double);

STRUCT(CurlewField, 32, 8);
MEMBER(CurlewField, name, 0, const char *);
MEMBER(CurlewField, word, 8, CurlewWord);
MEMBER(CurlewField, initial, 16, const char *);
MEMBER(CurlewField, help, 24, const char *);

VALUE(CURLEW_INTEGRAL, 0);
VALUE(CURLEW_MEAN, 1);
VALUE(CURLEW_MINIMUM, 2);
VALUE(CURLEW_MAXIMUM, 3);

STRUCT(CurlewQuantity, 24, 8);
MEMBER(CurlewQuantity, name, 0, const char *);
MEMBER(CurlewQuantity, help, 8, const char *);
MEMBER(CurlewQuantity, reduction, 16, CurlewReduction);

STRUCT(CurlewGrid, 80, 8);
MEMBER(CurlewGrid, dims, 0, int);
MEMBER(CurlewGrid, cells, 8, int64_t[3]);
MEMBER(CurlewGrid, lower, 32, double[3]);
MEMBER(CurlewGrid, spacing, 56, double[3]);

VALUE(CURLEW_NEUMANN, 0);
VALUE(CURLEW_DIRICHLET, 1);
VALUE(CURLEW_PERIODIC, 2);
VALUE(CURLEW_FREE_SLIP, 3);
VALUE(CURLEW_NO_SLIP, 4);

STRUCT(CurlewBoundary, 16, 8);
MEMBER(CurlewBoundary, kind, 0, CurlewBoundaryKind);
MEMBER(CurlewBoundary, value, 8, double);

STRUCT(CurlewValue, 24, 8);
MEMBER(CurlewValue, set, 0, bool);
MEMBER(CurlewValue, varies, 1, bool);
MEMBER(CurlewValue, number, 8, double);
MEMBER(CurlewValue, text, 16, const char *);

STRUCT(CurlewSetup, 1616, 8);
MEMBER(CurlewSetup, grid, 0, CurlewGrid);
MEMBER(CurlewSetup, boundary, 80, CurlewBoundary[8][3][2]);
MEMBER(CurlewSetup, value, 848, CurlewValue[32]);

STRUCT(CurlewSlot, 24, 4);
MEMBER(CurlewSlot, word, 0, CurlewWord);
MEMBER(CurlewSlot, boundary, 4, int);
MEMBER(CurlewSlot, parameter, 8, int);
MEMBER(CurlewSlot, gated, 12, bool);
MEMBER(CurlewSlot, shown, 16, int);
MEMBER(CurlewSlot, on_faces, 20, bool);

STRUCT(CurlewStage, 296, 8);
MEMBER(CurlewStage, kernel, 0, const CurlewKernel *);
MEMBER(CurlewStage, solver, 8, const char *);
MEMBER(CurlewStage, radius, 16, int);
MEMBER(CurlewStage, stencil, 20, uint32_t);
MEMBER(CurlewStage, inputs, 24, int);
MEMBER(CurlewStage, in, 28, int[20]);
MEMBER(CurlewStage, outputs, 108, int);
MEMBER(CurlewStage, out, 112, int[20]);
MEMBER(CurlewStage, at, 192, double);
MEMBER(CurlewStage, k, 200, float[24]);

STRUCT(CurlewStages, 4744, 8);
MEMBER(CurlewStages, count, 0, int);
MEMBER(CurlewStages, stage, 8, CurlewStage[16]);

STRUCT(CurlewPlan, 15352, 8);
MEMBER(CurlewPlan, slots, 0, int);
MEMBER(CurlewPlan, slot, 4, CurlewSlot[32]);
MEMBER(CurlewPlan, start, 776, CurlewStages);
MEMBER(CurlewPlan, step, 5520, CurlewStages);
MEMBER(CurlewPlan, observe, 10264, CurlewStages);
MEMBER(CurlewPlan, measure, 15008, CurlewStage);
MEMBER(CurlewPlan, increment_stage, 15304, int);
MEMBER(CurlewPlan, increments, 15308, int);
MEMBER(CurlewPlan, check_every, 15312, int);
MEMBER(CurlewPlan, stop_on, 15316, int);
MEMBER(CurlewPlan, stop_below, 15320, double);
MEMBER(CurlewPlan, gate_limit, 15328, float);
MEMBER(CurlewPlan, gate_token, 15332, float);
MEMBER(CurlewPlan, warning, 15336, const char *);
MEMBER(CurlewPlan, overflowed, 15344, bool);

STRUCT(CurlewModel, 112, 8);
MEMBER(CurlewModel, interface, 0, int);
MEMBER(CurlewModel, name, 8, const char *);
MEMBER(CurlewModel, help, 16, const char *);
MEMBER(CurlewModel, min_dims, 24, int);
MEMBER(CurlewModel, max_dims, 28, int);
MEMBER(CurlewModel, parameters, 32, const CurlewParameter *);
MEMBER(CurlewModel, fields, 40, const CurlewField *);
MEMBER(CurlewModel, diagnostics, 48, const CurlewQuantity *);
MEMBER(CurlewModel, plan, 56, const char *(*)(const CurlewSetup *, CurlewPlan *));
MEMBER(CurlewModel, stable_dt, 64, double (*)(const CurlewSetup *, const double *));
MEMBER(CurlewModel, derived, 72, const CurlewQuantity *);
MEMBER(CurlewModel, vector, 80, const char *[3]);
MEMBER(CurlewModel, walls, 104, bool);
FUNCTION(curlew_add_slot, int (CurlewPlan *, CurlewWord, int));
FUNCTION(curlew_add_input, int (CurlewPlan *, int));
FUNCTION(curlew_add_stage, CurlewStage *(CurlewPlan *, CurlewStages *, const CurlewStage *));

VALUE(CURLEW_EULER, 0);
VALUE(CURLEW_RK3, 1);

VALUE(CURLEW_RATE_CONSTANTS, 22);
VALUE(CURLEW_WEIGHT_OF_SUM, 22);
VALUE(CURLEW_WEIGHT_OF_NEW, 23);

STRUCT(CurlewRate, 32, 8);
MEMBER(CurlewRate, fields, 0, int);
MEMBER(CurlewRate, others, 4, int);
MEMBER(CurlewRate, euler, 8, const CurlewKernel *);
MEMBER(CurlewRate, weighted, 16, const CurlewKernel *);
MEMBER(CurlewRate, compensated, 24, const CurlewKernel *);
FUNCTION(curlew_euler_update, void (CurlewPoint, const float *, int));
FUNCTION(curlew_weighted_update, void (CurlewPoint, const float *, int, int, bool));
FUNCTION(curlew_add_spare, int (CurlewPlan *));
FUNCTION(curlew_add_flux, int (CurlewPlan *));
FUNCTION(curlew_first_stage, CurlewStage (CurlewPlan *, const CurlewRate *, const CurlewStage *, int, bool));
FUNCTION(curlew_integrate_fluxes, void (CurlewPlan *, const CurlewStage *, const CurlewRate *, const CurlewStage *, CurlewIntegrator, bool));
FUNCTION(curlew_integrate, void (CurlewPlan *, const CurlewRate *, const CurlewStage *, CurlewIntegrator, bool));
FUNCTION(curlew_laplacian_weights, void (const CurlewGrid *, double, float *));
FUNCTION(curlew_inverse_spacing, double (const CurlewGrid *, int));

VALUE(CURLEW_WARP, 32);
VALUE(CURLEW_WARPS, 8);
VALUE(CURLEW_THREADS, 256);

STRUCT(CurlewSweepLaunch, 512, 8);
MEMBER(CurlewSweepLaunch, block, 0, CurlewBlock);
MEMBER(CurlewSweepLaunch, out_stride, 384, ptrdiff_t[2]);
MEMBER(CurlewSweepLaunch, first, 400, int);
MEMBER(CurlewSweepLaunch, end, 404, int);
MEMBER(CurlewSweepLaunch, blocks, 408, unsigned int);
MEMBER(CurlewSweepLaunch, k, 412, float[24]);

VALUE(CURLEW_MOST_GHOSTS, 8);

STRUCT(CurlewWall, 36, 4);
MEMBER(CurlewWall, sign, 0, float);
MEMBER(CurlewWall, offset, 4, float[8]);

VALUE(CURLEW_TILED_PASSES, 8);
VALUE(CURLEW_TILED_SHEETS, 16);
VALUE(CURLEW_TILED_GHOSTED, 4);

STRUCT(CurlewTiledPass, 296, 4);
MEMBER(CurlewTiledPass, k, 0, float[24]);
MEMBER(CurlewTiledPass, in, 96, int[20]);
MEMBER(CurlewTiledPass, out, 176, int[20]);
MEMBER(CurlewTiledPass, extent, 256, int);
MEMBER(CurlewTiledPass, ghosted, 260, int);
MEMBER(CurlewTiledPass, ghost[1].sheet, 272, int);
MEMBER(CurlewTiledPass, ghost[1].walls, 276, int);

STRUCT(CurlewTiledLaunch, 3536, 8);
MEMBER(CurlewTiledLaunch, lo, 0, int[2]);
MEMBER(CurlewTiledLaunch, hi, 8, int[2]);
MEMBER(CurlewTiledLaunch, cells, 16, int[2]);
MEMBER(CurlewTiledLaunch, margin, 24, int[2]);
MEMBER(CurlewTiledLaunch, rows, 32, int);
MEMBER(CurlewTiledLaunch, blocks, 36, unsigned int);
MEMBER(CurlewTiledLaunch, stride, 40, ptrdiff_t[2]);
MEMBER(CurlewTiledLaunch, dt, 56, float);
MEMBER(CurlewTiledLaunch, radius, 60, int);
MEMBER(CurlewTiledLaunch, walls, 64, unsigned int);
MEMBER(CurlewTiledLaunch, loads, 68, int);
MEMBER(CurlewTiledLaunch, stores, 72, int);
MEMBER(CurlewTiledLaunch, passes, 76, int);
MEMBER(CurlewTiledLaunch, load[1].plane, 96, float *);
MEMBER(CurlewTiledLaunch, load[1].sheet, 104, int);
MEMBER(CurlewTiledLaunch, store[1].plane, 352, float *);
MEMBER(CurlewTiledLaunch, store[1].sheet, 360, int);
MEMBER(CurlewTiledLaunch, wall, 592, CurlewWall[4][4]);
MEMBER(CurlewTiledLaunch, pass, 1168, CurlewTiledPass[8]);

#ifndef CURLEW_COMPENSATED_PARAMETER
#error CURLEW_COMPENSATED_PARAMETER is gone
#endif
#ifndef CURLEW_INTEGRATOR_PARAMETER
#error CURLEW_INTEGRATOR_PARAMETER is gone
#endif
#ifndef CURLEW_KERNEL
#error CURLEW_KERNEL is gone
#endif
#ifndef CURLEW_KERNEL_OF_ROWS
#error CURLEW_KERNEL_OF_ROWS is gone
#endif
#ifndef CURLEW_POINT
#error CURLEW_POINT is gone
#endif
#ifndef CURLEW_RATE
#error CURLEW_RATE is gone
#endif
#ifndef CURLEW_UNROLL
#error CURLEW_UNROLL is gone
#endif
