/* Each instruction is one loop over the run. Its results go in a row of work space, which is used
 * again after their last reader, so that all rows stay in cache. What is the same all along the run
 * is computed once. */
#include "src/engine/interpreter.h"

#include "kernels/base/bits.h"
#include "kernels/base/pages.h"

#include <stdlib.h>
#include <string.h>

typedef struct Result {
    size_t at;       /* in a thread's work space */
    bool varies;     /* it has a row, and not just one value */
    int last_reader; /* an instruction, or beyond them all */
} Result;

/* ---- The work space ---- */

static int operand_count(const Instruction *instruction)
{
    return instruction->code == CODE_APPLY ? 3 : instruction->code >= CODE_ADD ? 2 : 0;
}

static void find_uses(const Program *program, Result *result)
{
    for (int i = 0; i < program->count; i++) {
        const Instruction *step = &program->instruction[i];
        const bool is_position = step->code >= CODE_PLACE && step->code <= CODE_INVERSE_DISTANCE;
        result[i].varies =
            step->code == CODE_FIELD || (is_position && step->index == 0) ||
            (step->code == CODE_PARAMETER && program->parameter[step->index].depends & ON_X);
        for (int n = 0; n < operand_count(step); n++) {
            result[i].varies |= result[step->operand[n]].varies;
            result[step->operand[n]].last_reader = i;
        }
    }
    for (int i = 0; i < program->values; i++)
        result[program->value[i]].last_reader = program->count;
    if (program->inside >= 0)
        result[program->inside].last_reader = program->count;
}

/* Returns the length of the work space. A result of the program has a row
 * even if it does not vary. */
static size_t place_results(const Program *program, Result *result, size_t *free_rows)
{
    size_t rows = 0, free_count = 0;
    for (int i = 0; i < program->count; i++) {
        const Instruction *step = &program->instruction[i];
        if (result[i].varies)
            result[i].at = free_count > 0 ? free_rows[--free_count] : rows++ * INTERPRETER_RUN;
        for (int n = 0; n < operand_count(step); n++) {
            Result *operand = &result[step->operand[n]];
            if (operand->varies && operand->last_reader == i) {
                free_rows[free_count++] = operand->at;
                operand->last_reader = -1;
            }
        }
    }
    size_t length = rows * INTERPRETER_RUN;
    for (int i = 0; i < program->count; i++)
        if (!result[i].varies) {
            result[i].at = length;
            length += result[i].last_reader == program->count ? INTERPRETER_RUN : 1;
        }
    return (length + 7) / 8 * 8; /* so that each thread starts on a cache line */
}

Status interpreter_create(Interpreter *interpreter, const Program *program, Backend *fields,
                          int threads, Error *error)
{
    const size_t count = (size_t)program->count;
    *interpreter = (Interpreter){program, fields, .result = allocate(count, sizeof(Result), error)};
    AUTO_FREE size_t *free_rows = allocate(count, sizeof *free_rows, error);
    if (!interpreter->result || !free_rows)
        return STATUS_FAILED;
    find_uses(program, interpreter->result);
    interpreter->work_per_thread = place_results(program, interpreter->result, free_rows);
    interpreter->work_bytes = (size_t)threads * interpreter->work_per_thread * sizeof(double);
    interpreter->work = pages_allocate(interpreter->work_bytes, error);
    return interpreter->work ? STATUS_OK : STATUS_FAILED;
}

void interpreter_destroy(Interpreter *interpreter)
{
    free(interpreter->result);
    pages_free(interpreter->work, interpreter->work_bytes);
    *interpreter = (Interpreter){0};
}

/* ---- Instructions ---- */

typedef struct Operand {
    const double *value;
    bool varies;
} Operand;

/* NOLINTBEGIN(bugprone-macro-parentheses): operators cannot take them */
#define DEFINE_ARITHMETIC(name, SIGN)                                                              \
    WIDE static void name(double *restrict to, Operand a, Operand b, int64_t count)                \
    {                                                                                              \
        if (a.varies && b.varies)                                                                  \
            for (int64_t i = 0; i < count; i++)                                                    \
                to[i] = a.value[i] SIGN b.value[i];                                                \
        else if (a.varies)                                                                         \
            for (int64_t i = 0; i < count; i++)                                                    \
                to[i] = a.value[i] SIGN b.value[0];                                                \
        else                                                                                       \
            for (int64_t i = 0; i < count; i++)                                                    \
                to[i] = a.value[0] SIGN b.value[i];                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_ARITHMETIC(add, +)
DEFINE_ARITHMETIC(subtract, -)
DEFINE_ARITHMETIC(multiply, *)
DEFINE_ARITHMETIC(divide, /)

static double operand_at(Operand operand, int64_t i)
{
    return operand.value[operand.varies ? i : 0];
}

VECTORISED static void read_field(double *restrict to, Backend *fields, int field, Box run)
{
    float narrow[INTERPRETER_RUN];
    const bool wide = fields->arrays->wide;
    backend_show(fields, field, run, wide ? (void *)to : narrow);
    for (int64_t i = 0, count = wide ? 0 : box_length(run, 0); i < count; i++)
        to[i] = narrow[i];
}

static Box shifted(Box box, const int *by)
{
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] += by[axis];
        box.hi[axis] += by[axis];
    }
    return box;
}

static Operand operand_of(const Interpreter *interpreter, const double *work, int instruction)
{
    const Result *result = &interpreter->result[instruction];
    return (Operand){work + result->at, result->varies};
}

static double geometry_of(Code code, const Grid *grid, int axis, int64_t cell)
{
    switch (code) {
    case CODE_PLACE:
        return grid_centre(grid, axis, cell);
    case CODE_WIDTH:
        return grid_width(grid, axis, cell);
    case CODE_INVERSE_WIDTH:
        return 1 / grid_width(grid, axis, cell);
    case CODE_INVERSE_DISTANCE:
        return 1 / grid_distance(grid, axis, cell);
    default:
        return (double)cell;
    }
}

static void follow(const Interpreter *interpreter, int index, double *work, Backend *fields,
                   const Box *run)
{
    const Instruction *step = &interpreter->program->instruction[index];
    const Grid *grid = &fields->arrays->setup->grid;
    const Operand a = operand_of(interpreter, work, step->operand[0]),
                  b = operand_of(interpreter, work, step->operand[1]),
                  c = operand_of(interpreter, work, step->operand[2]);
    const int64_t count = interpreter->result[index].varies ? box_length(*run, 0) : 1;
    const int which = step->index;
    double *to = work + interpreter->result[index].at;
    switch (step->code) {
    case CODE_NUMBER:
        *to = step->number;
        break;
    case CODE_PARAMETER:
        memcpy(to, coefficient_at(interpreter->parameter[which], shifted(*run, step->at).lo),
               (size_t)count * sizeof *to);
        break;
    case CODE_FIELD:
        read_field(to, fields, which, shifted(*run, step->at));
        break;
    case CODE_PLACE:
    case CODE_CELL:
    case CODE_WIDTH:
    case CODE_INVERSE_WIDTH:
    case CODE_INVERSE_DISTANCE:
        for (int64_t i = 0; i < count; i++)
            to[i] = geometry_of(step->code, grid, which, run->lo[which] + step->at[which] + i);
        break;
    case CODE_SPACING:
        *to = grid->spacing[which];
        break;
    case CODE_CELLS:
        *to = (double)grid->cells[which];
        break;
    case CODE_ADD:
        add(to, a, b, count);
        break;
    case CODE_SUBTRACT:
        subtract(to, a, b, count);
        break;
    case CODE_MULTIPLY:
        multiply(to, a, b, count);
        break;
    case CODE_DIVIDE:
        divide(to, a, b, count);
        break;
    case CODE_APPLY:
        for (int64_t i = 0; i < count; i++)
            to[i] = step->function(operand_at(a, i), operand_at(b, i), operand_at(c, i));
        break;
    }
}

static const double *row_of(const Interpreter *interpreter, double *work, int instruction, Box run)
{
    const Result *result = &interpreter->result[instruction];
    double *row = work + result->at;
    for (int64_t i = 1; !result->varies && i < box_length(run, 0); i++)
        row[i] = row[0];
    return row;
}

void interpreter_run(const Interpreter *interpreter, int thread, Box run, Rows *rows)
{
    const Program *program = interpreter->program;
    double *work = interpreter->work + (size_t)thread * interpreter->work_per_thread;
    for (int index = 0; index < program->count; index++)
        follow(interpreter, index, work, interpreter->fields, &run);
    for (int i = 0; i < program->values; i++)
        rows->value[i] = row_of(interpreter, work, program->value[i], run);
    rows->inside = program->inside < 0 ? NULL : row_of(interpreter, work, program->inside, run);
}
