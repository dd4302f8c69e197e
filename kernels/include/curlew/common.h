/* What both model interfaces have in common. Include <curlew/model2.h>, not this. */
#ifndef CURLEW_COMMON_H
#define CURLEW_COMMON_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CURLEW_MAX_RADIUS = 8 };

/* ---- Declarations ---- */

typedef enum CurlewType {
    CURLEW_NUMBER, /* a constant expression; with choices "none", that word gives +infinity */
    CURLEW_FLAG,   /* true or false: 1 or 0 */
    CURLEW_CHOICE, /* one of `choices`: its position there */
    CURLEW_FIELD,  /* a number, an expression in x, y, z and t, or a file */
    CURLEW_TEXT,
    /* These two are for interface 2. */
    CURLEW_SIGNAL,     /* an expression in t: curlew_number gives it at the time of the stage */
    CURLEW_COEFFICIENT /* a CURLEW_FIELD whose ghost cells continue it beyond the walls */
} CurlewType;

static inline bool curlew_type_is_field(CurlewType type)
{
    return type == CURLEW_FIELD || type == CURLEW_COEFFICIENT;
}

typedef struct CurlewParameter {
    const char *name;
    CurlewType type;
    const char *fallback; /* as written in a deck; NULL leaves the parameter unset */
    const char *help;
    const char *choices; /* "a|b|c" */
    double min, max;     /* inclusive; both 0 allows any finite number */
} CurlewParameter;

typedef enum CurlewReduction {
    CURLEW_INTEGRAL, /* the sum times the cell volume */
    CURLEW_MEAN,
    CURLEW_MINIMUM,
    CURLEW_MAXIMUM
} CurlewReduction;

typedef enum CurlewIntegrator {
    CURLEW_EULER,
    CURLEW_RK3,
    CURLEW_RK4,
    CURLEW_IMEX
} CurlewIntegrator;

/* Declarations of the usual two parameters. */
#define CURLEW_INTEGRATOR_PARAMETER(fallback)                                                      \
    "integrator", CURLEW_CHOICE, fallback, "time integrator", "euler|rk3"
#define CURLEW_COMPENSATED_PARAMETER                                                               \
    "compensated", CURLEW_FLAG, "false", "keep the increments that rounding would lose"

/* ---- What the deck chose ---- */

/* Values sit at cell centres. An unused axis has one cell. */
typedef struct CurlewGrid {
    int dims;
    int64_t cells[3];
    double lower[3], spacing[3];
} CurlewGrid;

typedef enum CurlewBoundaryKind {
    CURLEW_NEUMANN,   /* value: the derivative along the outward normal */
    CURLEW_DIRICHLET, /* value: the field on the face */
    CURLEW_PERIODIC,  /* holds for both faces of an axis and for every field */
    CURLEW_FREE_SLIP, /* the engine fills no ghost cells at this wall or the next */
    CURLEW_NO_SLIP    /* value: the wall's speed along +x or +y */
} CurlewBoundaryKind;

typedef struct CurlewBoundary {
    CurlewBoundaryKind kind;
    double value;
} CurlewBoundary;

typedef struct CurlewValue {
    bool set;    /* by the deck or by a fallback */
    bool varies; /* a field or a signal that is not one constant; `number` is then 0 */
    double number;
    const char *text; /* of a CURLEW_TEXT */
} CurlewValue;

/* The sum over the axes of h^-power, for stability limits. */
static inline double curlew_inverse_spacing(const CurlewGrid *grid, int power)
{
    double sum = 0;
    for (int axis = 0; axis < grid->dims; axis++)
        sum += 1 / (power == 2 ? grid->spacing[axis] * grid->spacing[axis] : grid->spacing[axis]);
    return sum;
}

/* ---- Compiling for each processor ---- */

typedef enum CurlewIsa {
    CURLEW_PLAIN,
    CURLEW_AVX2,
    CURLEW_AVX512,
    CURLEW_NEON,
    CURLEW_ISAS
} CurlewIsa;

/* A model file compiled for GPUs. */
typedef struct CurlewImage {
    const char *unit; /* what CURLEW_UNIT stood for */
    const void *code; /* a CUDA fat binary */
} CurlewImage;

/* Where the same file is also built for GPUs, CURLEW_IMAGE names its CurlewImage. */
#ifdef CURLEW_IMAGE
extern const CurlewImage CURLEW_IMAGE;
#define CURLEW_OWN_IMAGE &CURLEW_IMAGE
#else
#define CURLEW_OWN_IMAGE NULL
#endif

#ifdef __CUDACC__
#define CURLEW_POINT static __host__ __device__ __forceinline__
#else
#define CURLEW_POINT static inline __attribute__((always_inline))
#endif

#if defined(__clang__)
#define CURLEW_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define CURLEW_INDEPENDENT _Pragma("GCC ivdep")
#endif

#define CURLEW_TARGET_AVX2 __attribute__((target("avx2,fma")))
#define CURLEW_TARGET_AVX512 __attribute__((target("avx512f,avx512vl,avx512dq,avx512bw,fma")))

/* Each interface defines CURLEW_VARIANT, which makes a kernel's loops for one instruction set. */
#define CURLEW_VECTOR_VARIANT(name, variant, rows, target)                                         \
    CURLEW_VARIANT(name, variant, rows, target, CURLEW_INDEPENDENT, (void)0)
#define CURLEW_BY_DIMS(name) name##_1, name##_2, name##_3

#if defined(__x86_64__)
#define CURLEW_VECTOR_VARIANTS(name, rows)                                                         \
    CURLEW_VECTOR_VARIANT(name, avx2, rows, CURLEW_TARGET_AVX2)                                    \
    CURLEW_VECTOR_VARIANT(name, avx512, rows, CURLEW_TARGET_AVX512)
#define CURLEW_VECTOR_TABLE(name) {CURLEW_BY_DIMS(name##_avx2)}, {CURLEW_BY_DIMS(name##_avx512)},
#elif defined(__aarch64__)
#define CURLEW_VECTOR_VARIANTS(name, rows) CURLEW_VECTOR_VARIANT(name, neon, rows, )
#define CURLEW_VECTOR_TABLE(name) {NULL}, {NULL}, {CURLEW_BY_DIMS(name##_neon)},
#else
#define CURLEW_VECTOR_VARIANTS(name, rows)
#define CURLEW_VECTOR_TABLE(name)
#endif

#endif
