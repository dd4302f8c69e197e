/* Writes the definitions that kernels/models/navier_stokes/fields.h asks for. */
#include "src/equations/fluid.h"

#include "src/equations/system.h"

#include <inttypes.h>

enum { AT_CENTRES = -1 };

/* The deck's expressions, by axis or by scalar. */
typedef struct Terms {
    Node *force[3], *bulk_velocity[3], *reaction;
    Node *source[MAX_SCALARS], *solid_value[MAX_SCALARS], *solid_h[MAX_SCALARS];
    int timed_force[3], timed_bulk[3];
} Terms;

/* ---- From text to values on the staggered grid ---- */

static Node *read_pointwise(System *system, const Fluid *fluid, const Typed *typed)
{
    Graph *graph = &system->graph;
    Node *node = names_read(system, typed);
    if (node->depends & ON_OPERATOR)
        return graph_refuse(graph, graph_origin(node, ON_OPERATOR)->mark,
                            "this is a function of the fields in one place, with no operator");
    const int pressure = system->deck->dims, eddy = pressure + 1 + fluid->scalars;
    for (int field = pressure; field < system->fields; field += eddy - pressure)
        if (graph_replace(graph, node, system_field(system, field), graph->zero) != node)
            return graph_refuse(graph, (Mark){typed},
                                "this may use the velocity and the scalars, but not %s",
                                system->deck->field[field]);
    return node;
}

static Node *mean_along(Graph *graph, Node *node, int axis, int by)
{
    Node *other = graph_shift(graph, node, axis, by);
    return other == node ? node : FORMULA(graph, "0.5*(a + b)", node, other);
}

/* Takes each leaf to the cell's high face across the axis `key`, or to its centre. */
/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *interpolate(const Rule *rule, Node *node)
{
    System *system = rule->context;
    const int axis = (int)rule->key;
    const int own =
        node->op == OP_FIELD && node->index < system->deck->dims ? node->index : AT_CENTRES;
    if (node->count > 0)
        return graph_rebuild(rule, node);
    if (own == axis)
        return node;
    if (node->op == OP_PLACE && node->index == axis)
        return FORMULA(rule->graph, "a + 0.5*b", node, system_width(system, axis, 0));
    node = own == AT_CENTRES ? node : mean_along(rule->graph, node, own, -1);
    return axis == AT_CENTRES ? node : mean_along(rule->graph, node, axis, 1);
}

static Node *place(System *system, Node *node, int axis)
{
    return graph_apply(&(Rule){interpolate, &system->graph, axis, system},
                       parameters_extract(system, node));
}

/* The sum of the magnitudes of the derivatives by `count` fields. */
static Node *sensitivity(System *system, Node *node, int first, int count)
{
    Graph *graph = &system->graph;
    Node *sum = graph->zero;
    for (int field = first; field < first + count; field++) {
        Node *part = graph_diff(graph, node, system_field(system, field));
        if (part != graph->zero)
            sum = FORMULA(graph, "a + abs(b)", sum, place(system, part, AT_CENTRES));
    }
    return sum;
}

static Node *larger(Graph *graph, Node *a, Node *b)
{
    return a == graph->zero ? b : b == graph->zero ? a : FORMULA(graph, "max(a, b)", a, b);
}

/* A bound on the rates at which the forces and sources act: as drag or rotation, as reactions, and
 * as buoyancy, where a scalar pushes the fluid and the fluid then changes the scalar. */
static Node *fastest_reaction(System *system, const Terms *terms, int scalars)
{
    Graph *graph = &system->graph;
    const int dims = system->deck->dims, first = fluid_first_scalar(system->deck);
    Node *fastest = graph->zero, *buoyancy = graph->zero;
    for (int axis = 0; axis < dims; axis++)
        fastest = larger(graph, fastest, sensitivity(system, terms->force[axis], 0, dims));
    for (int s = 0; s < scalars; s++) {
        fastest = larger(graph, fastest, sensitivity(system, terms->source[s], first, scalars));
        Node *scalar = system_field(system, first + s), *push = graph->zero;
        Node *change = sensitivity(system, terms->source[s], 0, dims);
        for (int axis = 0; axis < dims; axis++) {
            push = FORMULA(graph, "a + b", push,
                           sensitivity(system, terms->force[axis], first + s, 1));
            change =
                FORMULA(graph, "a + abs(b - c)/(2*d)", change, graph_shift(graph, scalar, axis, 1),
                        graph_shift(graph, scalar, axis, -1), system_width(system, axis, 0));
        }
        buoyancy = FORMULA(graph, "a + b*c", buoyancy, push, change);
    }
    return buoyancy == graph->zero ? fastest : FORMULA(graph, "a + sqrt(b)", fastest, buoyancy);
}

/* The parameter that has the part of a node which needs no field, if that depends on t; else -1. */
static int timed_part(System *system, Node *node)
{
    for (int field = 0; field < system->fields; field++)
        node = graph_replace(&system->graph, node, system_field(system, field), system->graph.zero);
    if (!(node->depends & ON_TIME) || !parameters_text(system, node))
        return -1;
    return (node->depends & ON_SPACE ? parameters_add_mirrored : parameters_add_whole)(system, node)
        ->index;
}

/* Gives 1 if a node is only ever 0 or 1, and else 0. */
/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *mask(const Rule *rule, Node *node)
{
    const Op op = node->op;
    bool holds = op == OP_IF || op == OP_MULTIPLY || op == OP_MIN || op == OP_MAX;
    for (int i = op == OP_IF; holds && i < node->count; i++)
        holds = graph_apply(rule, node->arg[i]) == rule->graph->one;
    return holds || node_is_comparison(node) || node == rule->graph->zero ||
                   node == rule->graph->one
               ? rule->graph->one
               : rule->graph->zero;
}

/* The surface of a mask is to lie on the faces between its cells, with those just inside. */
static void centre_mask(System *system)
{
    Graph *graph = &system->graph;
    Node *level = names_read(system, &system->deck->solid);
    if (system->solid && graph_apply(&(Rule){mask, graph}, level) == graph->one)
        system->level_set = parameters_add_mirrored(system, FORMULA(graph, "a - 0.49", level));
}

static void read_terms(System *system, const Fluid *fluid, Terms *terms)
{
    const Equations *deck = system->deck;
    Graph *graph = &system->graph;
    for (int axis = 0; axis < deck->dims; axis++) {
        terms->force[axis] = read_pointwise(system, fluid, &fluid->force[axis]);
        Node *bulk = names_read(system, &fluid->bulk_velocity[axis]);
        if (bulk->depends & (ON_SPACE | ON_OPERATOR))
            graph_refuse(graph, (Mark){&fluid->bulk_velocity[axis]},
                         "a bulk velocity may depend only on t and constants");
        terms->bulk_velocity[axis] = parameters_extract(system, bulk);
        terms->timed_force[axis] = timed_part(system, terms->force[axis]);
        terms->timed_bulk[axis] = timed_part(system, bulk);
    }
    for (int s = 0; s < fluid->scalars; s++) {
        const Wall *wall = &deck->wall[fluid_first_scalar(deck) + s][FACE_SOLID];
        Node *value = names_read(system, &wall->value), *h = names_read(system, &wall->h);
        value = wall->kind == WALL_ROBIN ? FORMULA(graph, "a*b", h, value) : value;
        terms->solid_value[s] = parameters_extract(system, value);
        terms->solid_h[s] = parameters_extract(system, h);
        terms->source[s] = read_pointwise(system, fluid, &fluid->scalar[s].source);
    }
    terms->reaction = fastest_reaction(system, terms, fluid->scalars);
    for (int axis = 0; axis < deck->dims; axis++)
        terms->force[axis] = place(system, terms->force[axis], axis);
    for (int s = 0; s < fluid->scalars; s++)
        terms->source[s] = place(system, terms->source[s], AT_CENTRES);
}

/* ---- As C ---- */

static void write_names(FILE *out, const Equations *deck, const char *macro, int count)
{
    fprintf(out, "#define %s(X)", macro);
    for (int s = 0; s < count; s++)
        fprintf(out, " X(%s)", deck->field[fluid_first_scalar(deck) + s]);
    fputc('\n', out);
}

static void write_settings(FILE *out, const System *system, const Fluid *fluid, const Terms *terms)
{
    const Equations *deck = system->deck;
    const int totals = (int)min64(fluid->scalars, MOST_TOTALS);
    uint64_t periodic = 0, held = 0, bounded = 0, fixed = 0;
    for (int axis = 0; axis < deck->dims; axis++) {
        periodic |= (uint64_t)(deck->wall[0][2 * (ptrdiff_t)axis].kind == WALL_PERIODIC) << axis;
        held |= (uint64_t)(fluid->bulk_velocity[axis].text != NULL) << axis;
    }
    for (int s = 0; s < fluid->scalars; s++) {
        const Wall *wall = &deck->wall[fluid_first_scalar(deck) + s][FACE_SOLID];
        bounded |= (uint64_t)fluid->scalar[s].bounded << s;
        fixed |= (uint64_t)(wall->kind == WALL_DIRICHLET) << s;
    }
    const struct {
        const char *name;
        uint64_t value;
    } settings[] = {{"DIMS", (uint64_t)deck->dims},
                    {"SCALARS", (uint64_t)fluid->scalars},
                    {"TOTALS", (uint64_t)totals},
                    {"STRETCHED", deck->stretched},
                    {"SOLID", system->solid != NULL},
                    {"LEVEL_SET", system->solid ? (uint64_t)system->level_set->index : 0},
                    {"SUBGRID", fluid->subgrid},
                    {"IS_FORCED", terms->reaction != system->graph.zero},
                    {"PERIODIC", periodic},
                    {"HELD", held},
                    {"INFLOWS", fluid->inflows},
                    {"OUTFLOWS", fluid->outflows},
                    {"OPEN", fluid->open},
                    {"VISCOSITY", (uint64_t)system->parameters}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        fprintf(out, "#define %s %" PRIu64 "\n", settings[i].name, settings[i].value);
    fprintf(out, "#define BOUNDED %" PRIu64 "ULL\n#define FIXED_ON_SOLID %" PRIu64 "ULL\n", bounded,
            fixed);
    for (int which = 0; which < 2; which++) {
        const int *timed = which ? terms->timed_bulk : terms->timed_force;
        fprintf(out, "static const int timed_%s[] = {%d, %d, %d};\n", which ? "bulk" : "force",
                timed[0], timed[1], timed[2]);
    }
    write_names(out, deck, "EACH_SCALAR_NAME", fluid->scalars);
    write_names(out, deck, "EACH_TOTAL_NAME", totals);
}

static void write_declarations(FILE *out, System *system, const Fluid *fluid)
{
    for (int field = 0; field < system->fields; field++)
        fprintf(out, "%s%s", field ? ", " : "enum { ", print_field(system, field));
    fputs(" };\n", out);
    print_parameters(out, system);
    fputs("    {\"viscosity\", CURLEW_NUMBER, \"0\", \"kinematic viscosity\"},\n", out);
    for (int s = 0; s < fluid->scalars; s++)
        fprintf(out, "    {\"diffusivity_%d\", CURLEW_NUMBER, \"0\", \"of a scalar\"},\n", s + 1);
    fputs("    {NULL}};\n\n", out);
}

static void write_function(Printer *printer, const char *name, Node *const *nodes, int count)
{
    fprintf(printer->out, "CURLEW_POINT real deck_%s(CurlewPoint p, int which)\n{\n", name);
    for (int i = 0; i < count; i++) {
        if (nodes[i] == printer->system->graph.zero)
            continue;
        fprintf(printer->out, "    if (which == %d) {\n", i);
        print_variables(printer, nodes + i, 1);
        fputs("    return ", printer->out);
        print_c(printer, nodes[i]);
        fputs(";\n    }\n", printer->out);
    }
    fputs("    return 0;\n}\n\n", printer->out);
}

static void write_source(FILE *out, System *system, const Fluid *fluid)
{
    const Equations *deck = system->deck;
    Terms terms = {0};
    centre_mask(system);
    read_terms(system, fluid, &terms);
    Printer printer = print_begin(out, system);
    if (system->graph.status != STATUS_OK)
        return;
    fprintf(out, "%s#include <curlew/schemes.h>\n\n",
            deck->stretched ? "#define CURLEW_STRETCHES\n" : "");
    write_settings(out, system, fluid, &terms);
    write_declarations(out, system, fluid);
    write_function(&printer, "force", terms.force, deck->dims);
    write_function(&printer, "bulk_velocity", terms.bulk_velocity, deck->dims);
    write_function(&printer, "source", terms.source, fluid->scalars);
    write_function(&printer, "solid_value", terms.solid_value, fluid->scalars);
    write_function(&printer, "solid_h", terms.solid_h, fluid->scalars);
    write_function(&printer, "reaction", &terms.reaction, 1);
    fputs("static void set_deck_constants(const CurlewSetup *setup, CurlewPlan *plan)\n{\n", out);
    print_constants(&printer);
    fprintf(out, "}\n#define DECK_CONSTANTS %d\n\n#include <curlew/navier_stokes.h>\n",
            printer.constants);
    if (printer.operations > MAX_OPERATIONS)
        graph_refuse(&system->graph, system->graph.mark,
                     "the forces and sources come to %d operations for a cell, and the most is %d",
                     printer.operations, MAX_OPERATIONS);
}

Status fluid_write(const Equations *deck, const Fluid *fluid, char **source, Error *error)
{
    AUTO(system_close) System *system = NULL;
    TRY(system_open(deck, &system, error));
    size_t length = 0;
    FILE *out = open_memstream(source, &length);
    if (!out)
        return FAIL(error, STATUS_FAILED, "out of memory");
    write_source(out, system, fluid);
    return fclose(out) == 0 ? system->graph.status : FAIL(error, STATUS_FAILED, "out of memory");
}
