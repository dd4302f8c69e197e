/* Expressions in a model's fields, with their operators turned into stencils, as a list of
 * instructions that can be followed without a compiler. */
#pragma once

#include "src/equations/equations.h"

typedef enum Code {
    CODE_NUMBER,
    CODE_PARAMETER, /* number `index` of the program, `at` cells away */
    CODE_FIELD,     /* likewise */
    CODE_PLACE,     /* the coordinate along axis `index` of the cell that is `at` away */
    CODE_CELL,      /* the index of that cell in the whole grid */
    CODE_WIDTH,     /* of that cell; these three are as in point.h */
    CODE_INVERSE_WIDTH,
    CODE_INVERSE_DISTANCE,
    CODE_SPACING, /* the mean width along axis `index` */
    CODE_CELLS,   /* the grid's cells along axis `index` */
    CODE_ADD,
    CODE_SUBTRACT,
    CODE_MULTIPLY,
    CODE_DIVIDE,
    CODE_APPLY /* `function` of the operands; it ignores those that it does not take */
} Code;

typedef struct Instruction {
    Code code;
    int operand[3]; /* earlier instructions; 0 if unused */
    int index, at[3];
    double number;
    double (*function)(double, double, double);
} Instruction;

/* An expression in x, y, z, t and constants. One that depends on space does not depend on time. */
typedef struct Coefficient {
    const char *text;
    unsigned depends;
    bool is_mirrored; /* beyond a wall, where others continue in a straight line */
} Coefficient;

enum { MAX_VALUES = 32 };

typedef struct Program {
    int count, parameters;
    Instruction *instruction;
    Coefficient parameter[MAX_PARAMETERS];
    int values, value[MAX_VALUES]; /* the instructions that give the results */
    int inside;                    /* and one that gives 0 in a solid and 1 elsewhere; or -1 */
    bool weighs; /* it sums along a stretched axis. `inside`, and the value of a reduction, are then
                    times width / mean width */
    int reduction; /* a CurlewReduction, or CURLEW_DERIVED */
    int face;      /* 2 axis + side, or -1. It is then for the cells along that face alone */
    int reach;     /* the largest of any `at` */
} Program;

/* With `reduces`, the text is integral(E), mean(E), minimum(E) or maximum(E), with a face or not.
 * `equations` has the fields of any model, and no equations unless that model is typed. */
Status program_compile(const Equations *equations, Typed text, bool reduces, Program **program,
                       Error *error);

/* One program for `count` expressions, which computes once what they share. Its `inside` is each
 * cell's weight in a mean over the `dropped` axes, or -1 if those are all the same. */
Status program_compile_joint(const Equations *equations, const Typed *texts, int count,
                             unsigned dropped, Program **program, Error *error);

void program_free(Program *program); /* accepts NULL */
