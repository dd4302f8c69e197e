/* Evaluates expressions on a shard's walls, into the tables from which ghost cells are filled. */
#include "src/engine/wall_tables.h"

#include "io/expr/expr.h"
#include "kernels/stencil/time_block.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TIMES = MAX_PASSES + 3 };

/* One expression on one wall. */
typedef struct Source {
    Expr *expr; /* NULL if there is none */
    Typed typed;
    RuleKind kind;
    bool is_h;
    int face;
    Places places; /* all that the wall has */
    Box box;       /* of this shard's table */
    double largest;
} Source;

typedef struct SlotWalls {
    Source source[FACE_SOLID][2]; /* the value and h */
    Conditions fixed;             /* with all that does not depend on t */
    Conditions *at;               /* at `times` times, of which the last is `time` */
    int times;
    double time;
} SlotWalls;

/* ---- One table ---- */

static void refuse(const WallTables *tables, const Source *source, double value, Box cell,
                   double time, Error *failure)
{
    const Grid *grid = &source->places.grid;
    char place[200] = "";
    for (int axis = 0; axis < grid->dims && expr_uses_space(source->expr); axis++)
        snprintf(place + strlen(place), sizeof place - strlen(place), "%c = %.6g, ", "xyz"[axis],
                 grid_centre(grid, axis, cell.lo[axis]));
    if (failure->status == STATUS_OK)
        error_set(failure, STATUS_BAD_INPUT,
                  "%s: expected finite %s values%s, but '%s' gives %g at %st = %.6g",
                  source->typed.where, real_name(tables->config->model->wide),
                  source->is_h ? " of 0 or more" : "", source->typed.text,
                  isnan(value) ? NAN : value, place, time);
}

/* A value that is refused becomes 0, and one of a coefficient that is not finite becomes NaN. */
static void evaluate(const WallTables *tables, Source *source, Box box, double time, double *values,
                     Error *failure)
{
    const double most = real_largest(tables->config->model->wide), least = source->is_h ? 0 : -most;
    Error cause;
    if (expr_evaluate(source->expr, &source->places.grid, box, time, values, &cause) != STATUS_OK &&
        failure->status == STATUS_OK)
        error_set(failure, cause.status, "%s: %s", source->typed.where, cause.message);
    for (int64_t at = 0, count = box_count(box); at < count; at++) {
        if (values[at] >= least && values[at] <= most) {
            source->largest = real_larger(source->largest, fabs(values[at]));
        } else if (source->kind == RULE_CONTINUED) {
            values[at] = NAN;
        } else {
            refuse(tables, source, values[at], box_run(box, at, 1), time, failure);
            values[at] = 0;
        }
    }
}

/* Fills the part of a table that lies `turns` periods from the grid along each axis. */
static void fill_part(const WallTables *tables, Source *source, const int turns[3], double time,
                      double *table, Error *failure)
{
    Box part = source->box;
    int64_t shift[3];
    for (int axis = 0; axis < 3; axis++) {
        if (turns[axis] && !axis_is_periodic(&tables->config->setup, axis))
            return;
        shift[axis] = turns[axis] * source->places.grid.cells[axis];
        part.lo[axis] -= shift[axis];
        part.hi[axis] -= shift[axis];
    }
    part = box_intersect(part, source->places.box);
    if (box_count(part) == 0)
        return;
    evaluate(tables, source, part, time, tables->scratch, failure);
    const double *value = tables->scratch;
    for (int64_t k = part.lo[2]; k < part.hi[2]; k++)
        for (int64_t j = part.lo[1]; j < part.hi[1]; j++) {
            double *row =
                table + box_index(source->box, part.lo[0] + shift[0], j + shift[1], k + shift[2]);
            for (int64_t i = 0; i < part.hi[0] - part.lo[0]; i++)
                row[i] = *value++;
        }
}

/* Fills the entries beyond one end of the wall. h keeps its last value, and so its sign. */
static void extend(const Source *source, int axis, int side, double *table)
{
    const Box *wall = &source->places.box;
    const int64_t last = side ? wall->hi[axis] - 1 : wall->lo[axis];
    const int64_t inner = source->is_h || box_length(*wall, axis) < 2 ? last : last + 1 - 2 * side;
    Box beyond = source->box;
    *(side ? &beyond.lo[axis] : &beyond.hi[axis]) = last + side;
    for (int64_t at = 0; at < box_count(beyond); at++) {
        Box one = box_run(beyond, at, 1);
        int64_t *cell = one.lo;
        const int64_t away = llabs(cell[axis] - last);
        double *entry = &table[box_index(source->box, cell[0], cell[1], cell[2])];
        cell[axis] = last;
        const double end = table[box_index(source->box, cell[0], cell[1], cell[2])];
        cell[axis] = inner;
        *entry =
            end + (double)away * (end - table[box_index(source->box, cell[0], cell[1], cell[2])]);
    }
}

/* Room for a table at the end of the others, or NULL. */
static double *add_table(WallTables *tables, size_t entries, Error *failure)
{
    VaryingWalls *walls = &tables->walls;
    if (walls->entries + entries > tables->room) {
        const size_t room = 2 * (walls->entries + entries);
        double *larger = reallocarray(walls->tables, room, sizeof *larger);
        if (!larger) {
            error_set(failure, STATUS_FAILED, "out of memory for the values on the walls");
            return NULL;
        }
        walls->tables = larger;
        tables->room = room;
    }
    walls->version++;
    walls->entries += entries;
    return walls->tables + walls->entries - entries;
}

static WallValue tabulate(WallTables *tables, Source *source, double time, Error *failure)
{
    const Box box = source->box;
    WallValue value = {0};
    source->largest = 0;
    if (!expr_uses_space(source->expr)) {
        evaluate(tables, source, box_run(source->places.box, 0, 1), time, &value.number, failure);
        return value;
    }
    double *table = add_table(tables, (size_t)box_count(box), failure);
    if (!table)
        return value;
    for (int part = 0; part < 27; part++)
        fill_part(tables, source, (int[]){part % 3 - 1, part / 3 % 3 - 1, part / 9 - 1}, time,
                  table, failure);
    value = (WallValue){.tabulated = true, .at = table - tables->walls.tables};
    for (int64_t axis = 0, stride = 1; axis < 3; stride *= box_length(box, (int)axis++)) {
        /* Corners are filled axis by axis, so a wall meets only the ghosts of earlier axes. */
        for (int side = 0; side < 2 && axis < source->face / 2; side++)
            if (!tables->patch.joined[axis][side])
                extend(source, (int)axis, side, table);
        value.stride[axis] = axis == source->face / 2 ? 0 : stride;
        value.at -= box.lo[axis] * value.stride[axis];
    }
    return value;
}

/* Evaluates the expressions of a slot that depend on t, or those that do not. */
static void update(WallTables *tables, SlotWalls *own, bool timed, double time, Conditions *into,
                   Error *failure)
{
    for (int face = 0; face < FACE_SOLID; face++) {
        GhostRule *rule = &into->rule[face / 2][face % 2];
        for (Source *source = own->source[face]; source < own->source[face] + 2; source++) {
            if (!source->expr || expr_uses_time(source->expr) != timed)
                continue;
            const WallValue value = tabulate(tables, source, time, failure);
            *(source->is_h ? &rule->h : &rule->value) = value;
            into->boundary[face / 2][face % 2].value = value.number;
        }
    }
}

/* ---- Opening ---- */

static Status open_source(WallTables *tables, int slot, Source *source, Error *error)
{
    const Config *config = tables->config;
    const AxisSet staggered = config->plan.slot[slot].staggered;
    if (expr_compile(source->typed.text, config->constants, &source->expr, error) != STATUS_OK)
        return error_context(error, "%s", source->typed.where);
    source->places = config_face(config, source->face, staggered);
    source->box = source->places.box;
    for (int axis = 0; axis < config->setup.grid.dims; axis++) {
        const bool *joined = tables->patch.joined[axis];
        if (axis == source->face / 2)
            continue;
        source->places.box.lo[axis] -=
            staggered >> axis & 1 && !axis_is_periodic(&config->setup, axis);
        const int radius = config->plan.radius;
        source->box.lo[axis] = tables->patch.box.lo[axis] - (joined[0] ? tables->depth : radius);
        source->box.hi[axis] = tables->patch.box.hi[axis] + (joined[1] ? tables->depth : radius);
    }
    tables->timed |= slots_if(expr_uses_time(source->expr), slot);
    return STATUS_OK;
}

/* A file or a filter gives no values on the walls. */
static bool is_continued(const Config *config, const Slot *slot)
{
    const int parameter = slot->parameter;
    return slot->boundary < 0 && parameter >= 0 &&
           config->model->parameters[parameter].type == CURLEW_COEFFICIENT &&
           config->setup.value[parameter].varies && config->input[parameter].expression &&
           !config->input[parameter].fed && !config->input[parameter].filter;
}

static Status open_face(WallTables *tables, int slot, int face, Error *error)
{
    const Config *config = tables->config;
    const int field = config->plan.slot[slot].boundary;
    SlotWalls *own = tables->of[slot];
    Source *source = own->source[face];
    if (field < 0) {
        const FieldSpec *spec = &config->input[config->plan.slot[slot].parameter];
        source[0] =
            (Source){NULL, {NULL, spec->expression, spec->where}, RULE_CONTINUED, false, face};
    } else if (config->varying_faces[field] >> face & 1) {
        const Wall *wall = &config->equations.wall[field][face];
        const RuleKind kind = wall->kind == WALL_ROBIN       ? RULE_ROBIN
                              : wall->kind == WALL_DIRICHLET ? RULE_DIRICHLET
                                                             : RULE_NEUMANN;
        source[0] = (Source){NULL, wall->value, kind, false, face};
        source[1] = (Source){NULL, wall->h, kind, true, face};
    }
    for (int i = 0; i < 2 && source[i].typed.text; i++)
        TRY(open_source(tables, slot, &source[i], error));
    if (source->expr && (source->kind == RULE_ROBIN || expr_uses_space(source->expr)))
        own->fixed.rule[face / 2][face % 2].kind = source->kind;
    return STATUS_OK;
}

/* Whoever writes a cell writes its ghosts. */
static Status check_slot(const WallTables *tables, int slot, Error *error)
{
    const Config *config = tables->config;
    const Plan *plan = &config->plan;
    const int field = plan->slot[slot].boundary;
    const bool is_left = plan->slot[slot].stored && plan->slot[slot].parameter < 0 &&
                         slots_have(plan->step.reads & ~plan->step.writes & tables->timed, slot);
    if (field < 0 || !is_left)
        return STATUS_OK;
    return FAIL(
        error, STATUS_BAD_INPUT,
        "%s: boundary: %s is not changed by a step, so its values on the walls cannot depend on t",
        config->path, config->model->fields[field].name);
}

static Status open_slot(WallTables *tables, int slot, Error *error)
{
    const Config *config = tables->config;
    const int field = config->plan.slot[slot].boundary;
    SlotWalls *own = tables->of[slot] = allocate(1, sizeof *own, error);
    if (!own)
        return STATUS_FAILED;
    if (field >= 0)
        memcpy(own->fixed.boundary, config->setup.boundary[field], sizeof own->fixed.boundary);
    tables->walls.slots |= slots_of(slot);
    for (int face = 0; face < 2 * config->setup.grid.dims; face++)
        if (!tables->patch.joined[face / 2][face % 2] &&
            !axis_is_periodic(&config->setup, face / 2))
            TRY(open_face(tables, slot, face, error));
    TRY(check_slot(tables, slot, error));
    if (slots_have(tables->timed, slot))
        return (own->at = allocate(MOST_TIMES, sizeof *own->at, error)) ? STATUS_OK : STATUS_FAILED;
    tables->walls.now[slot] = &own->fixed;
    return STATUS_OK;
}

static int64_t largest_table(const WallTables *tables)
{
    int64_t most = 1;
    for (int slot = 0; slot < MAX_SLOTS; slot++)
        for (int face = 0; tables->of[slot] && face < FACE_SOLID; face++)
            most = max64(most, box_count(tables->of[slot]->source[face]->box));
    return most;
}

Status wall_tables_open(WallTables *tables, const Config *config, Patch patch, int depth,
                        Error *error)
{
    *tables = (WallTables){config, patch, depth};
    for (int slot = 0; slot < config->plan.slots; slot++) {
        const Slot *declared = &config->plan.slot[slot];
        if (slots_have(config->plan.ghosted, slot) &&
            (declared->boundary < 0 ? is_continued(config, declared)
                                    : config->varying_faces[declared->boundary] != 0))
            TRY(open_slot(tables, slot, error));
    }
    if (!slots_any(tables->walls.slots))
        return STATUS_OK;
    tables->scratch = allocate((size_t)largest_table(tables), sizeof(double), error);
    tables->by_pass = allocate(MAX_PASSES, sizeof *tables->by_pass, error);
    if (!tables->scratch || !tables->by_pass)
        return STATUS_FAILED;
    error->status = STATUS_OK;
    for (int slot = 0; slot < config->plan.slots; slot++)
        if (tables->of[slot])
            update(tables, tables->of[slot], false, 0, &tables->of[slot]->fixed, error);
    tables->walls.fixed = tables->walls.entries;
    return error->status;
}

void wall_tables_close(WallTables *tables)
{
    for (int slot = 0; slot < MAX_SLOTS; slot++) {
        SlotWalls *own = tables->of[slot];
        for (int i = 0; own && i < 2 * FACE_SOLID; i++)
            expr_free(own->source[i / 2][i % 2].expr);
        free(own ? own->at : NULL);
        free(own);
    }
    free(tables->walls.tables);
    free(tables->scratch);
    free((void *)tables->by_pass);
    *tables = (WallTables){0};
}

/* ---- As time passes ---- */

void wall_tables_forget(WallTables *tables)
{
    tables->walls.entries = tables->walls.fixed;
    for (int slot = 0; slot < tables->config->plan.slots; slot++)
        if (slots_have(tables->timed, slot)) {
            tables->of[slot]->times = 0;
            tables->walls.now[slot] = NULL;
        }
}

const Conditions *wall_tables_at(WallTables *tables, int slot, double time, Error *failure)
{
    SlotWalls *own = tables->of[slot];
    if (!own->at)
        return &own->fixed;
    if (own->times == 0 || own->time != time) {
        own->time = time;
        own->at[own->times] = own->fixed;
        update(tables, own, true, time, &own->at[own->times++], failure);
    }
    return &own->at[own->times - 1];
}

void wall_tables_set(WallTables *tables, int slot, double time, Error *failure)
{
    if (slots_have(tables->timed, slot))
        tables->walls.now[slot] = wall_tables_at(tables, slot, time, failure);
}

void wall_tables_magnitudes(const WallTables *tables, double magnitude[MAX_FIELDS])
{
    for (int field = 0; field < tables->config->model->field_count; field++)
        for (int face = 0; tables->of[field] && face < FACE_SOLID; face++) {
            const Source *source = tables->of[field]->source[face];
            if ((source->kind == RULE_DIRICHLET || source->kind == RULE_ROBIN) &&
                !slots_have(tables->config->plan.ghosted_for_output, field))
                magnitude[field] = real_larger(magnitude[field], source->largest);
        }
}
