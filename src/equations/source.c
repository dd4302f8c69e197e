/* Writes a system as the C source of a model of interface 2. */
#include "src/equations/system.h"

#include "io/base/text.h"

#include <ctype.h>
#include <inttypes.h>

/* The system as it stands in the kernels. */
typedef struct Source {
    System *system;
    FILE *out;
    Printer printer;
    Node *step[2 * MAX_FIELDS]; /* the rates, and after them any damping */
    Node *start[MAX_FIELDS];
    Node *measure[MAX_DIAGNOSTICS];
    int totals, levels;
    const char *kernel[MAX_TEMPORARIES + MAX_FIELDS + 1][4]; /* by level and 1 + axis, or NULL */
    Stability stability;
    Node *limits[MAX_FIELDS * (MAX_FIELDS * ORDERS + POWERS + 1) + 3]; /* all that it has */
    int limit_count;
} Source;

/* ---- Building the kernels ---- */

static Node *outside_solid(System *system, Node *node)
{
    Graph *graph = &system->graph;
    return system->solid ? MAKE(graph, OP_IF, 0, system->solid, graph->zero, node) : node;
}

static Node *finish(System *system, Node *node, bool stores)
{
    return outside_solid(system,
                         conditions_apply(system, stencils_expand(system, node, stores), -1));
}

static void build_step(Source *source)
{
    System *system = source->system;
    const int fields = system->fields;
    solves_build(system);
    for (int field = 0; field < fields; field++) {
        Node *rate = system->rate[field];
        if (system->flux[field])
            rate = MAKE(&system->graph, OP_SUBTRACT, 0, rate, flux_divergence(system, field));
        source->step[field] = finish(system, rate, true);
        if (!system->leapfrog)
            continue;
        source->step[fields + field] = stencils_expand(system, system->damping[field], true);
        source->start[field] = outside_solid(system, system->start[field]);
    }
    for (int i = 0; i < system->temporaries; i++) {
        Temporary *temporary = &system->temporary[i];
        temporary->value = conditions_apply(system, temporary->value, temporary->axis);
        source->levels = (int)fmax(source->levels, temporary->level);
    }
    if (equations_count_elliptic(system->deck) > 0)
        source->levels = solves_order(system);
}

static void add_limits(Source *source, Node *const *nodes, int count)
{
    for (int i = 0; i < count; i++)
        if (nodes[i] && nodes[i] != source->system->graph.zero)
            source->limits[source->limit_count++] = nodes[i];
}

static void build_measure(Source *source)
{
    System *system = source->system;
    Stability *stability = &source->stability;
    stability_analyse(system, stability);
    source->totals = (int)fmin(system->deck->fields, MOST_TOTALS);
    for (int i = 0; i < source->totals + system->bounds; i++)
        source->measure[i] =
            finish(system,
                   i < source->totals ? system_field(system, i) : system->bound[i - source->totals],
                   false);
    const int n = system->fields;
    for (int i = 0; i < n; i++) {
        add_limits(source, stability->entry[i], n);
        for (int j = 0; j < n; j++)
            add_limits(source, stability->by_order[i][j], ORDERS);
        add_limits(source, stability->symbol[i], POWERS);
    }
    add_limits(source, (Node *[]){stability->crossing, stability->runaway, stability->damping}, 3);
    add_limits(source, stability->lighter, n);
}

/* ---- Declarations ---- */

/* A valid expression cannot end a comment. */
static void write_typed(FILE *out, const Typed *typed)
{
    fprintf(out, " *     %s%s", typed->name ? typed->name : "", typed->name ? " = " : "");
    for (const char *c = typed->text; *c; c++)
        fputc(isspace((unsigned char)*c) ? ' ' : *c, out);
    fputc('\n', out);
}

static void write_heading(const Source *source)
{
    const Equations *deck = source->system->deck;
    FILE *out = source->out;
    fprintf(out,
            "/* Curlew wrote this model, for %d-D grids and order %d, from the equations\n *\n",
            deck->dims, deck->order);
    for (int i = 0; i < deck->count; i++)
        write_typed(out, &deck->equation[i]);
    fputs(deck->lets ? " *\n * with\n *\n" : "", out);
    for (int i = 0; i < deck->lets; i++)
        write_typed(out, &deck->let[i]);
    fprintf(out,
            " *\n * It suits the kinds of boundary that its deck had.\n" EQUATIONS_SIGNATURE
            "%016" PRIx64 " */\n%s#include <curlew/schemes.h>\n\n",
            source->system->signature, deck->stretched ? "#define CURLEW_STRETCHES\n" : "");
}

static void write_fields(const Source *source)
{
    System *system = source->system;
    const Equations *deck = system->deck;
    FILE *out = source->out;
    const int count = system->fields + system->temporaries;
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%s", i ? ", " : "enum { ", print_field(system, i));
    for (int i = 0; system->leapfrog && i < system->fields; i++)
        fprintf(out, ", BEFORE_%s", deck->field[i]);
    fputs(" };\nCURLEW_FIELDS(", out);
    for (int i = 0; i < system->fields; i++) {
        const Node *capacity = system->capacity[system->owner[i]];
        const char *text = capacity->depends & ON_TIME ? NULL : parameters_text(system, capacity);
        fprintf(out, "%s\n    {.name = \"%s%s\", .initial = %s, .help = \"%s\"", i ? "," : "",
                deck->field[system->owner[i]], i < deck->fields ? "" : "_t",
                deck->is_elliptic[i] ? "NULL" : "\"0\"",
                i < deck->fields ? "a field of the equations" : "the rate of change of a field");
        if (capacity != system->graph.one)
            fprintf(out, ", .capacity = \"%s\"", text ? text : "");
        fputc('}', out);
    }
    for (int i = 0; i < system->temporaries; i++) {
        const int axis = system->temporary[i].axis;
        fprintf(out, ",\n    {.name = \"the %s\", ", print_field(system, system->fields + i));
        if (axis >= 0)
            fprintf(out, ".staggered = \"%c\", ", 'x' + axis);
        fputs(".temporary = true}", out);
    }
    for (int i = 0; system->leapfrog && i < system->fields; i++)
        fprintf(out, ",\n    {.name = \"%s before\", .previous = \"%s\"}", deck->field[i],
                deck->field[i]);
    fputs(")\n\n", out);
}

static void write_quantities(const Source *source)
{
    const System *system = source->system;
    const char *const *field = system->deck->field;
    FILE *out = source->out;
    for (int i = 0; i < source->totals; i++)
        fprintf(out, "%sTOTAL_%s", i ? ", " : "enum { ", field[i]);
    for (int i = 0; i < system->bounds; i++)
        fprintf(out, ", BOUND_%d", i + 1);
    fputs(" };\nstatic const CurlewQuantity quantities[] = {\n", out);
    for (int i = 0; i < source->totals; i++)
        fprintf(out, "    {\"total_%s\", \"integral of %s\", CURLEW_INTEGRAL},\n", field[i],
                field[i]);
    for (int i = 0; i < system->bounds; i++)
        fprintf(out, "    {\"bound_%d\", \"for the stable step\", CURLEW_MAXIMUM, true},\n", i + 1);
    fputs("    {NULL}};\n\n", out);
}

/* ---- Kernels ---- */

static void begin_update(Source *source, const char *name, Node *const *nodes, int count)
{
    fprintf(source->out, "CURLEW_POINT void %s_at(CurlewPoint p)\n{\n", name);
    print_variables(&source->printer, nodes, count);
}

static void write_call(Source *source, const char *function, const char *target, Node *value)
{
    fprintf(source->out, "    curlew_%s(p, %s, ", function, target);
    print_c(&source->printer, value);
    fputs(");\n", source->out);
}

static void end_update(const Source *source, const char *macro, const char *name)
{
    fprintf(source->out, "}\nCURLEW_%s(%s, %s_at(p))\n\n", macro, name, name);
}

/* The inner results of one level, or the fluxes along one axis. NULL if there are none. */
static const char *write_temporaries(Source *source, int level, int axis)
{
    System *system = source->system;
    Node *values[MAX_TEMPORARIES];
    int fields[MAX_TEMPORARIES], count = 0;
    for (int i = 0; i < system->temporaries; i++)
        if (system->temporary[i].level == level && system->temporary[i].axis == axis) {
            values[count] = system->temporary[i].value;
            fields[count++] = system->fields + i;
        }
    if (count == 0)
        return NULL;
    const char *name = axis < 0 ? graph_text(&system->graph, "inner_%d", level)
                                : graph_text(&system->graph, "fluxes_%c", 'x' + axis);
    begin_update(source, name, values, count);
    for (int i = 0; i < count; i++)
        write_call(source, "put", print_field(system, fields[i]), values[i]);
    end_update(source, "KERNEL", name);
    return name;
}

static const char *integrator_of(const System *system)
{
    if (system_has_solves(system, true))
        return "CURLEW_IMEX";
    return (const char *[]){"CURLEW_RK3", "CURLEW_EULER", "CURLEW_RK3",
                            "CURLEW_RK4"}[system->deck->stepping];
}

static void write_rates(Source *source)
{
    System *system = source->system;
    begin_update(source, "rates", source->step, system->fields);
    for (int field = 0; field < system->fields; field++)
        if (!system->deck->is_elliptic[field])
            write_call(source, "rate", print_field(system, field), source->step[field]);
    fprintf(source->out, "}\nCURLEW_RATES_FOR(rates, %s, rates_at(p))\n\n", integrator_of(system));
}

static void write_leapfrog(Source *source)
{
    System *system = source->system;
    const Equations *deck = system->deck;
    begin_update(source, "leap", source->step, 2 * system->fields);
    for (int field = 0; field < system->fields; field++) {
        Node *damping = source->step[system->fields + field];
        const bool damps = damping != system->graph.zero;
        fprintf(source->out, "    curlew_%sleapfrog(p, FIELD_%s, BEFORE_%s, ",
                damps ? "damped_" : "", deck->field[field], deck->field[field]);
        print_c(&source->printer, source->step[field]);
        fputs(damps ? ", " : "", source->out);
        if (damps)
            print_c(&source->printer, damping);
        fputs(");\n", source->out);
    }
    end_update(source, deck->order > 2 ? "WIDE_KERNEL" : "KERNEL", "leap");
    begin_update(source, "set_off", source->start, system->fields);
    for (int field = 0; field < system->fields; field++)
        write_call(source, "put", graph_text(&system->graph, "BEFORE_%s", deck->field[field]),
                   source->start[field]);
    end_update(source, "KERNEL", "set_off");
}

static void write_measure(Source *source)
{
    System *system = source->system;
    begin_update(source, "measure", source->measure, source->totals + system->bounds);
    for (int i = 0; i < source->totals + system->bounds; i++)
        write_call(source, "put",
                   i < source->totals
                       ? graph_text(&system->graph, "TOTAL_%s", system->deck->field[i])
                       : graph_text(&system->graph, "BOUND_%d", i - source->totals + 1),
                   source->measure[i]);
    end_update(source, "MEASURE", "measure");
}

/* ---- The plan and the stable step ---- */

/* The step is chosen again more often where the fields can change it quickly. */
static int check_every(const Source *source)
{
    const Stability *stability = &source->stability;
    if (source->system->conserves || stability->runaway != source->system->graph.zero)
        return 10;
    return stability->is_linear ? 100 : 20;
}

/* A central difference does not see a wave two cells long, which then travels backwards. */
static bool has_sawtooth(const System *system)
{
    bool found = false;
    for (int field = 0; field < system->deck->fields; field++)
        found |= !system->deck->is_second_order[field] && system->rate[field]->depends & ON_CENTRAL;
    return found;
}

static void write_value(Source *source, const char *target, Node *value)
{
    fprintf(source->out, "    %s = ", target);
    print_c(&source->printer, value);
    fputs(";\n", source->out);
}

/* Adds the kernels and solves that come before the rates, or just those up to the last solve. With
 * no `when`, they are for the end of the step. */
static void write_stages(const Source *source, const char *when, bool for_solves)
{
    const System *system = source->system;
    const Equations *deck = system->deck;
    const char *suffix = when ? "" : "_at";
    int last = for_solves ? 0 : source->levels;
    for (int field = 0; for_solves && field < deck->fields; field++)
        last = (int)fmax(last, system->solve[field].level);
    for (int level = 1; level <= last; level++) {
        for (int axis = -1; axis < (for_solves ? 0 : 3); axis++)
            if (source->kernel[level][axis + 1] && !(for_solves && level == last))
                fprintf(source->out, "    curlew_add_kernel%s(plan, %s, &%s);\n", suffix,
                        when ? when : "1", source->kernel[level][axis + 1]);
        for (int field = 0; field < deck->fields; field++)
            if (system->solve[field].level == level)
                fprintf(source->out, "    curlew_add_solve%s(plan, %s, &solve_%s);\n", suffix,
                        when ? when : "1", deck->field[field]);
    }
}

static void write_plan(Source *source)
{
    System *system = source->system;
    Printer *printer = &source->printer;
    FILE *out = source->out;
    fputs("static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)\n{\n", out);
    print_constants(printer);
    const bool is_steady = equations_are_steady(system->deck);
    solves_write(printer);
    write_stages(source, "CURLEW_AT_START", true);
    write_stages(source, is_steady ? NULL : "CURLEW_BEFORE_OUTPUT", true);
    if (!is_steady)
        write_stages(source, system->leapfrog ? "CURLEW_IN_STEP" : "CURLEW_BEFORE_RATES", false);
    for (int i = 0; system->leapfrog && i < system->fields; i++)
        fprintf(out, "%ssetup->value[C%d].varies || setup->value[C%d].number != 0%s",
                i ? " ||\n        " : "    if (", system->start[i]->index + 1,
                system->start[i]->index + 1, i + 1 < system->fields ? "" : ")\n");
    if (system->leapfrog)
        fputs("        curlew_add_kernel(plan, CURLEW_AT_START, &set_off);\n"
              "    curlew_add_kernel(plan, CURLEW_IN_STEP, &leap);\n",
              out);
    else if (!is_steady)
        fprintf(out, "    curlew_integrate(plan, &rates, %s, false);\n", integrator_of(system));
    fprintf(out, "    plan->order = %d;\n    plan->check_every = %d;\n", system->deck->order,
            check_every(source));
    fputs(system->conserves ? "    plan->captures_shocks = true;\n" : "", out);
    fputs(has_sawtooth(system) ? "    plan->has_sawtooth = true;\n" : "", out);
    fputs(system->switches ? "    plan->switches = true;\n" : "", out);
    fputs(source->stability.is_linear ? "" : "    plan->nonlinear = true;\n", out);
    fputs("    return NULL;\n}\n\n", out);
}

static void write_limit(Source *source, const char *why, Node *rate, double radians)
{
    char text[NUMBER_TEXT];
    if (rate == source->system->graph.zero)
        return;
    fprintf(source->out, "    /* %s */\n    dt = 1 / (1 / dt + (", why);
    print_c(&source->printer, rate);
    fprintf(source->out, ") / %s);\n", text_number(radians, text));
}

static void write_spectral_dt(Source *source, const char *reach)
{
    System *system = source->system;
    const Stability *stability = &source->stability;
    const int n = system->fields;
    fprintf(source->out, "    double jacobian[%d][%d] = {{0}};\n", n, n);
    for (int i = 0; i < n * n; i++)
        if (stability->entry[i / n][i % n] != system->graph.zero)
            write_value(source, graph_text(&system->graph, "jacobian[%d][%d]", i / n, i % n),
                        stability->entry[i / n][i % n]);
    for (int i = 0; i < n; i++)
        if (stability->lighter[i])
            write_value(source,
                        graph_text(&system->graph,
                                   "if (state->without_stiff_terms)\n        jacobian[%d][%d]", i,
                                   i),
                        stability->lighter[i]);
    fprintf(source->out, "    double dt = %s / %s(curlew_spectral_bound(%d, *jacobian));\n", reach,
            system->leapfrog ? "sqrt" : "", n);
}

static void write_stable_dt(Source *source)
{
    System *system = source->system;
    const Stability *stability = &source->stability;
    const char *reach = system_has_solves(system, true)      ? "CURLEW_IMEX_REACH"
                        : system->deck->stepping == STEP_RK4 ? "2.4"
                                                             : "1.6";
    fputs("static double stable_dt(const CurlewSetup *setup, const CurlewState *state)\n{\n",
          source->out);
    print_variables(&source->printer, source->limits, source->limit_count);
    if (system_has_solves(system, false))
        solves_write_stable_dt(&source->printer, stability, reach);
    else
        write_spectral_dt(source, reach);
    write_limit(source, "A wave may cross half a cell.", stability->crossing, 0.5);
    write_limit(source, "A reaction must not run away before the next check.", stability->runaway,
                0.5 / check_every(source));
    write_limit(source, "A point source misses half a step of damping.", stability->damping, 0.01);
    fputs("    return dt;\n}\n\n", source->out);
}

static void write_model(Source *source)
{
    System *system = source->system;
    write_heading(source);
    print_parameters(source->out, system);
    fputs("    {NULL}};\n\n", source->out);
    write_fields(source);
    write_quantities(source);
    for (int level = 1; level <= source->levels; level++)
        for (int axis = -1; axis < 3; axis++)
            source->kernel[level][axis + 1] = write_temporaries(source, level, axis);
    if (!equations_are_steady(system->deck))
        (system->leapfrog ? write_leapfrog : write_rates)(source);
    write_measure(source);
    write_plan(source);
    write_stable_dt(source);
    fprintf(source->out,
            "CURLEW_MODEL(equations, .help = \"Equations from a deck\", .min_dims = %d, "
            ".max_dims = %d,\n             .parameters = parameters, .quantities = quantities, "
            ".measure = &measure,\n             .plan = make_plan, .stable_dt = stable_dt)\n",
            system->deck->dims, system->deck->dims);
}

void source_write(FILE *out, System *system)
{
    Graph *graph = &system->graph;
    Source *source = graph_allocate(graph, sizeof *source);
    if (graph->status != STATUS_OK)
        return;
    source->system = system;
    source->out = out;
    Printer *printer = &source->printer;
    build_step(source);
    build_measure(source);
    *printer = print_begin(out, system);
    for (int let = 0; let < system->deck->lets; let++)
        printer->let[let] = stencils_known(system->let[let].value.of[0]);
    if (graph->status == STATUS_OK)
        write_model(source);
    if (printer->operations > MAX_OPERATIONS)
        graph_refuse(graph, (Mark){system->deck->equation},
                     "the equations come to %d operations for a cell, and the most is %d",
                     printer->operations, MAX_OPERATIONS);
}
