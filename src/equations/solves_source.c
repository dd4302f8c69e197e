/* Writes the parts of a model's plan that declare its solves. */
#include "src/equations/system.h"

static void write_factor(Printer *printer, int field, FactorName name, Multiple factor)
{
    FILE *out = printer->out;
    fprintf(out, "    solve_%s.%s%s", printer->system->deck->field[field], factor_name(name),
            factor.of ? " = CURLEW_TIMES(" : ".number = ");
    print_c(printer, factor.number);
    if (factor.of && factor.of->op == OP_FIELD)
        fprintf(out, ", %s)", print_field(printer->system, factor.of->index));
    else if (factor.of)
        fprintf(out, ", CURLEW_INPUT(C%d))", factor.of->index + 1);
    fputs(";\n", out);
}

static bool is_one(const Graph *graph, Multiple factor)
{
    return factor.number == graph->one && !factor.of;
}

/* A member is left out where that means the same. */
static void write_solve(Printer *printer, int field)
{
    System *system = printer->system;
    const Graph *graph = &system->graph;
    const Equations *deck = system->deck;
    const Multiple *factor = system->solve[field].factor;
    bool is_plain = true;
    for (int axis = 0; axis < deck->dims; axis++)
        is_plain &= is_one(graph, factor[FACTOR_K + axis]);
    fprintf(printer->out, "    CurlewSolve solve_%s = {FIELD_%s};\n", deck->field[field],
            deck->field[field]);
    for (FactorName i = 0; i < FACTORS; i++) {
        const bool is_default = i == FACTOR_CAPACITY
                                    ? is_one(graph, factor[i])
                                    : is_plain && i >= FACTOR_K && i < FACTOR_K + 3;
        if (factor[i].number && factor[i].number != graph->zero && !is_default)
            write_factor(printer, field, i, factor[i]);
    }
    if (system->solid && deck->wall[field][FACE_SOLID].kind == WALL_DIRICHLET)
        fprintf(printer->out, "    solve_%s.solid_is_fixed = true;\n", deck->field[field]);
}

/* The highest derivative must damp short waves. Its sign is known here if it is uniform. */
static void write_sign_check(Printer *printer, int field)
{
    const TypedSolve *solve = &printer->system->solve[field];
    const char *name = printer->system->deck->field[field];
    const int degree = solve->linear.degree;
    bool is_known = degree > 0;
    for (int i = FACTOR_CAPACITY; i < FACTOR_SOLID; i++)
        is_known &= !solve->factor[i].of;
    if (!is_known)
        return;
    fprintf(printer->out,
            "    if (curlew_runs_backwards(&solve_%s, %d))\n"
            "        return \"model.equations.%d: with this sign on the left, the shortest waves "
            "of %s grow \"\n               \"fastest, as in diffusion run backwards. The signs "
            "that damp are those of \"\n               \"dt(u) - lap(u) + lap(lap(u))\";\n",
            name, degree, field, name);
}

static void write_axes_check(Printer *printer, int field)
{
    const Equations *deck = printer->system->deck;
    Node *const *k = printer->system->solve[field].linear.k;
    const char *name = deck->field[field];
    for (int i = 1; i < deck->dims; i++)
        for (int j = 0; j < i; j++)
            if (k[i] != k[j])
                fprintf(printer->out,
                        "    if (solve_%s.k[%d].number * solve_%s.k[%d].number < 0)\n"
                        "        return \"model.equations.%d: the second derivatives of %s must "
                        "have the same sign\";\n",
                        name, i, name, j, field, name);
}

void solves_write(Printer *printer)
{
    const System *system = printer->system;
    for (int field = 0; field < system->deck->fields; field++) {
        if (!system->left[field])
            continue;
        write_solve(printer, field);
        write_axes_check(printer, field);
        if (system->deck->is_elliptic[field])
            continue;
        write_sign_check(printer, field);
        fprintf(printer->out, "    curlew_add_implicit(plan, &solve_%s);\n",
                system->deck->field[field]);
    }
}

static void write_bound(Printer *printer, const char *target, Node *value)
{
    if (!value || value == printer->system->graph.zero)
        return;
    fprintf(printer->out, "    %s = ", target);
    print_c(printer, value);
    fputs(";\n", printer->out);
}

void solves_write_stable_dt(Printer *printer, const Stability *stability, const char *reach)
{
    System *system = printer->system;
    Graph *graph = &system->graph;
    FILE *out = printer->out;
    const int n = system->fields;
    fprintf(out, "    CurlewCoupling jacobian[%d][%d] = {{{{0}}}};\n", n, n);
    fprintf(out, "    CurlewSymbol symbol[%d] = {{{0}}};\n", n);
    for (int i = 0; i < n; i++) {
        for (int at = 0; at < n * ORDERS; at++)
            if (stability->by_order[i][at / ORDERS][at % ORDERS])
                write_bound(
                    printer,
                    graph_text(graph, "jacobian[%d][%d].order[%d]", i, at / ORDERS, at % ORDERS),
                    stability->by_order[i][at / ORDERS][at % ORDERS]);
        for (int power = 0; power < POWERS; power++)
            write_bound(printer, graph_text(graph, "symbol[%d].power[%d]", i, power),
                        stability->symbol[i][power]);
        if (system->deck->is_elliptic[i])
            fprintf(out, "    symbol[%d].is_elliptic = true;\n", i);
        if (!stability->lighter[i])
            continue;
        fprintf(
            out,
            "    if (state->without_stiff_terms)\n        jacobian[%d][%d] = (CurlewCoupling){{", i,
            i);
        print_c(printer, stability->lighter[i]);
        fputs("}};\n", out);
    }
    fprintf(out,
            "    const CurlewWaves waves = {&setup->grid, %d, *jacobian, symbol, %s, %s};\n"
            "    double dt = curlew_waves_dt(&waves);\n",
            n, reach, system->is_anisotropic ? "true" : "false");
}
