/* Spreads point sources over cells, finds the stages that take them in, and adds them. */
#include "kernels/stencil/injection.h"

#include <stdlib.h>
#include <string.h>

/* ---- Stages ---- */

static int output_slot(const Stage *stage, int port)
{
    for (const Binding *out = stage->out; out < stage->out + stage->outputs; out++)
        if (out->port == port)
            return out->slot;
    return -1;
}

/* The last stage of the step that writes a field, with an integrator's before any other; or NULL.
 */
static const Stage *advancing_stage(const Plan *plan, int field)
{
    const Stage *found = NULL;
    for (const Stage *stage = plan->step.stage; stage < plan->step.stage + plan->step.count;
         stage++)
        if (slots_have(stage->writes, field) && stage->of_dt == 0 &&
            (!found || !found->integration || stage->integration))
            found = stage;
    return found;
}

const char *injection_obstacle(const Plan *plan, int field)
{
    const Slot *slot = &plan->slot[field];
    const Stage *stage = advancing_stage(plan, field);
    if (field_is_integer(&plan->model->fields[field]))
        return "holds whole numbers";
    if (plan->model->fields[field].capacity && !*plan->model->fields[field].capacity)
        return "has a factor on the left of its equation that depends on the fields or on t";
    if (slot->shown != field || (stage && stage->solver))
        return "is held by a global solver";
    if (!stage || !plan->model->fields[field].initial || slot->parameter >= 0 ||
        !slots_have(stages_read_first(&plan->step, NULL), field))
        return "is not advanced in time";
    return NULL;
}

bool injection_is_centred(const Plan *plan, int field)
{
    return !advancing_stage(plan, field)->integration;
}

static void add_intake(Intake *list, Intake intake)
{
    while (list->cells)
        list++;
    *list = intake;
}

static void plan_intakes(Injection *injection, const Plan *plan, int field)
{
    const Stage *first = plan->step.stage, *last = advancing_stage(plan, field);
    const PointSet *cells = &injection->cells[field];
    if (!last->integration) {
        const bool leaps = plan->slot[field].twin != field;
        add_intake(injection->intake[last - first],
                   (Intake){cells, field, field, -1, -1, 1, leaps ? 0 : 0.5, leaps});
        return;
    }
    const int names = ((const CurlewModel2 *)plan->model->declaration)->field_count;
    for (const Stage *stage = first; stage <= last; stage++)
        if (stage->integration == last->integration)
            add_intake(injection->intake[stage - first],
                       (Intake){cells, field, output_slot(stage, field),
                                output_slot(stage, CURLEW_ROLE_PORT(names, CURLEW_SUM, field)),
                                output_slot(stage, CURLEW_ROLE_PORT(names, CURLEW_CARRY, field)),
                                stage->weight[1], stage->at});
}

/* ---- Cells ---- */

/* Smoothing widens a spread by up to this many values on either side. */
enum { MOST_SMOOTHING = MAX_SPREAD / 2 + 1, WIDEST = MAX_SPREAD + 2 * MOST_SMOOTHING };

/* A source's weights along one axis, at indices that all differ. */
typedef struct Footprint {
    int count;
    int64_t index[3 * WIDEST];
    double weight[3 * WIDEST];
} Footprint;

/* Leaves out what is beyond the shard's halo. */
static void add_weight(const FieldArrays *arrays, int axis, int64_t index, double weight,
                       Footprint *print)
{
    const Box *box = &arrays->patch.box;
    if (index < box->lo[axis] - arrays->depth || index >= box->hi[axis] + arrays->depth)
        return;
    int at = 0;
    while (at < print->count && print->index[at] != index)
        at++;
    print->count += at == print->count;
    print->index[at] = index;
    print->weight[at] += weight;
}

/* A weight beyond a wall goes to its mirror image, as ghosts.h has it. A value on a wall is its own
 * image, so there the weight is doubled or cancelled. */
static void add_folded(const FieldArrays *arrays, int field, int axis, int64_t index, double weight,
                       Footprint *print)
{
    const int64_t cells = arrays->setup->grid.cells[axis];
    const int staggered = (int)(points_staggering(arrays->plan, field) >> axis & 1);
    if (index >= -staggered && index < cells)
        add_weight(arrays, axis, index, weight, print);
    const int side = index >= 0;
    const bool odd = arrays->setup->boundary[field][axis][side].kind == CURLEW_DIRICHLET;
    if (index < 0 || index >= cells - staggered)
        add_weight(arrays, axis, (side ? 2 * cells : 0) - 1 - staggered - index,
                   odd ? -weight : weight, print);
}

/* Filters weights that have room on either side. With s = -d^2 / 4, which is 1 for the shortest
 * wave, the filter is (1 - s)^2 (1 + 2 s + ... + r s^(r - 1)) = 1 - (r + 1) s^r + r s^(r + 1). It
 * removes that wave, and keeps the order 2 r (Petersson, O'Reilly, Sjogreen and Bydlon, 2016). */
static void smooth(double weight[WIDEST], int reach)
{
    double power[WIDEST + 2] = {0};
    memcpy(power + 1, weight, WIDEST * sizeof *weight);
    for (int n = 1; n <= reach + 1; n++) {
        double below = 0;
        for (int i = 1; i <= WIDEST; i++) {
            const double own = power[i];
            power[i] = (2 * own - below - power[i + 1]) / 4;
            below = own;
            weight[i - 1] += power[i] * (n == reach ? -(reach + 1) : n > reach ? reach : 0);
        }
    }
}

static Footprint footprint_of(const FieldArrays *arrays, const Site *site, int axis)
{
    const Grid *grid = &arrays->setup->grid;
    const Spread spread = points_spread(arrays, site, axis, false);
    const int64_t cells = grid->cells[axis];
    if (axis >= grid->dims)
        return (Footprint){1, {0}, {1}};
    Footprint print = {0};
    const bool staggered = points_staggering(arrays->plan, site->field) >> axis & 1;
    const bool smooths = arrays->plan->has_sawtooth && cells >= WIDEST / 2;
    const int margin = smooths ? points_reach(arrays->plan) + 1 : 0;
    double weights[WIDEST] = {0};
    memcpy(weights + margin, spread.weight, (size_t)spread.count * sizeof *weights);
    if (smooths)
        smooth(weights, margin - 1);
    for (int i = 0; i < spread.count + 2 * margin; i++) {
        const int64_t index = spread.first - margin + i;
        const double weight =
            weights[i] / (staggered ? grid_distance : grid_width)(grid, axis, index);
        if (!axis_is_periodic(arrays->setup, axis))
            add_folded(arrays, site->field, axis, index, weight, &print);
        for (int image = -1; image <= 1 && axis_is_periodic(arrays->setup, axis); image++)
            add_weight(arrays, axis, (index + cells) % cells + image * cells, weight, &print);
    }
    return print;
}

/* Only counts them if the set has no memory yet. */
static void add_cells(const FieldArrays *arrays, const Site *site, int source, PointSet *set)
{
    const Footprint x = footprint_of(arrays, site, 0), y = footprint_of(arrays, site, 1),
                    z = footprint_of(arrays, site, 2);
    for (int k = 0; k < z.count; k++)
        for (int j = 0; j < y.count; j++)
            for (int i = 0; i < x.count; i++) {
                const Point point = {{x.index[i], y.index[j], z.index[k]},
                                     source,
                                     x.weight[i] * y.weight[j] * z.weight[k]};
                if (set->point && point.weight != 0)
                    set->point[set->count] = point;
                set->count += point.weight != 0;
            }
}

static void add_field(const FieldArrays *arrays, const Site *sites, int count, int field,
                      PointSet *set)
{
    set->count = 0;
    for (int source = 0; source < count; source++)
        if (sites[source].field == field)
            add_cells(arrays, &sites[source], source, set);
}

Status injection_create(Injection *injection, const FieldArrays *arrays, const Site *sites,
                        int count, Error *error)
{
    for (const Site *site = sites; site < sites + count; site++) {
        PointSet *set = &injection->cells[site->field];
        if (set->point)
            continue;
        add_field(arrays, sites, count, site->field, set);
        if (!(set->point = allocate((size_t)set->count, sizeof *set->point, error)))
            return error->status;
        add_field(arrays, sites, count, site->field, set);
        points_sort(set);
        plan_intakes(injection, arrays->plan, site->field);
    }
    return STATUS_OK;
}

void injection_destroy(Injection *injection)
{
    for (int field = 0; field < MAX_FIELDS; field++)
        free(injection->cells[field].point);
}

/* ---- Adding ---- */

static void *value_at(const FieldArrays *arrays, const Pass *pass, int slot, const int64_t cell[3])
{
    return real_at(arrays_pick(arrays, &pass->writes_back, slot), arrays->wide,
                   arrays_offset(arrays, cell[0], cell[1], cell[2]));
}

void injection_visit(const FieldArrays *arrays, const Pass *pass, Box box,
                     void (*apply)(void *context, Nudge nudge), void *context)
{
    for (const Intake *intake = pass->intake; intake && intake->cells; intake++) {
        const PointSet *set = intake->cells;
        for (int at = points_find(set, box, 0); at < set->count; at = points_find(set, box, at)) {
            const int64_t *cell = set->point[at].cell;
            double total = 0;
            for (; at < set->count && !memcmp(set->point[at].cell, cell, 3 * sizeof *cell); at++)
                total += set->point[at].weight * pass->impulse[set->point[at].index];
            void *carry = intake->carry < 0 ? NULL : value_at(arrays, pass, intake->carry, cell);
            apply(context, (Nudge){value_at(arrays, pass, intake->slot, cell), carry,
                                   intake->share * total});
            if (intake->sum >= 0)
                apply(context, (Nudge){value_at(arrays, pass, intake->sum, cell), NULL, total});
        }
    }
}

static void apply_here(void *context, Nudge nudge)
{
    const FieldArrays *arrays = context;
    nudge_apply(nudge, arrays->wide, injection_least(arrays));
}

void injection_apply(const FieldArrays *arrays, const Pass *pass, Box box)
{
    injection_visit(arrays, pass, box, apply_here, (void *)arrays);
}
