/* Writes nodes as text: in a deck's own language, or as C. No character of a deck gets through but
 * those of names, which have been checked, and which always follow a prefix. */
#include "src/equations/system.h"

#include "io/base/text.h"

#include <stdlib.h>

/* NOLINTBEGIN(misc-no-recursion): no node is higher than MAX_HEIGHT */

/* An expression of more terms than this gets a variable, which keeps lines short. */
enum { LINE_TERMS = 7, SIGN_PRECEDENCE = 0, CALL_PRECEDENCE = 4 };

static int precedence(const Node *node)
{
    if (node->op == OP_NEGATE || (node->op == OP_NUMBER && node->number < 0))
        return SIGN_PRECEDENCE;
    const int own = node->count > 0 ? graph_function(node->op)->precedence : 0;
    return own ? own : CALL_PRECEDENCE;
}

/* ---- For a deck ---- */

static void print_within(FILE *out, const System *system, const Node *node, int least)
{
    fputs(precedence(node) < least ? "(" : "", out);
    print_text(out, system, node);
    fputs(precedence(node) < least ? ")" : "", out);
}

void print_text(FILE *out, const System *system, const Node *node)
{
    char number[NUMBER_TEXT];
    const int own = precedence(node);
    if (node->op == OP_NUMBER) {
        fputs(text_number(node->number, number), out);
    } else if (node->op == OP_CONSTANT) {
        fputs(system->deck->constants->constant[node->index].name, out);
    } else if (node->count == 0) {
        fputc(node->op == OP_TIME ? 't' : 'x' + node->index, out);
    } else if (node->op == OP_NEGATE) {
        fputc('-', out);
        print_within(out, system, node->arg[0], CALL_PRECEDENCE);
    } else if (own < CALL_PRECEDENCE) {
        print_within(out, system, node->arg[0], own + node_is_comparison(node));
        fprintf(out, " %s ", graph_function(node->op)->name);
        print_within(out, system, node->arg[1], own + 1);
    } else {
        fputs(graph_function(node->op)->name, out);
        for (int i = 0; i < node->count; i++) {
            fputs(i ? ", " : "(", out);
            print_text(out, system, node->arg[i]);
        }
        fputc(')', out);
    }
}

/* ---- As C ---- */

const char *print_field(System *system, int field)
{
    const Equations *deck = system->deck;
    if (field < system->fields)
        return graph_text(&system->graph, field < deck->fields ? "FIELD_%s" : "RATE_%s",
                          deck->field[system->owner[field]]);
    const Temporary *temporary = &system->temporary[field - system->fields];
    return temporary->axis < 0 ? graph_text(&system->graph, "INNER_%d", field - system->fields + 1)
                               : graph_text(&system->graph, "FLUX_%c_%s", 'X' + temporary->axis,
                                            deck->field[temporary->field]);
}

void print_parameters(FILE *out, const System *system)
{
    static const char *const types[] = {[CURLEW_NUMBER] = "NUMBER",
                                        [CURLEW_FIELD] = "FIELD",
                                        [CURLEW_SIGNAL] = "SIGNAL",
                                        [CURLEW_COEFFICIENT] = "COEFFICIENT"};
    for (int i = 0; i < system->parameters; i++)
        fprintf(out, "%sC%d%s", i ? ", " : "enum { ", i + 1,
                i + 1 < system->parameters ? "" : " };\n");
    fputs("static const CurlewParameter parameters[] = {\n", out);
    for (int i = 0; i < system->parameters; i++)
        fprintf(out, "    {\"c%d\", CURLEW_%s, \"%s\", \"a coefficient\"},\n", i + 1,
                types[system->parameter[i].type], system->parameter[i].text);
}

Printer print_begin(FILE *out, System *system)
{
    Graph *graph = &system->graph;
    const size_t nodes = (size_t)graph->nodes;
    return (Printer){out, system, false, graph_allocate(graph, nodes * sizeof(int)),
                     graph_allocate(graph, nodes * sizeof(const char *))};
}

/* The entry of plan->k that a kernel reads for a node, or -1. The last are kept for leaves. */
static int constant_of(Printer *printer, Node *node)
{
    if (printer->on_host || !node_is_fixed(node) || (node->count == 0 && node->op != OP_CELLS))
        return -1;
    for (int i = 0; i < printer->constants; i++)
        if (printer->constant[i] == node)
            return i;
    if (node->count > 0 && printer->constants >= MAX_PLAN_CONSTANTS - 3)
        return -1;
    printer->constant[printer->constants] = node;
    return printer->constants++;
}

static bool is_read(const Node *node)
{
    return node->op == OP_FIELD || (node->op == OP_PARAMETER && node->depends & ON_SPACE);
}

static void print_number(const Printer *printer, double value)
{
    char text[NUMBER_TEXT];
    /* A quotient of two numbers is left to C only if it is by 0, which must not be an integer. */
    const bool is_small =
        fabs(value) < 1e6 && value == floor(value) && (value != 0 || !printer->on_host);
    text_number(value, text);
    if (is_small)
        fprintf(printer->out, "%.0f", value);
    else
        fprintf(printer->out, "%s%s%s", printer->on_host ? "" : "(real)", text,
                strpbrk(text, ".e") ? "" : ".0");
}

static void print_leaf(Printer *printer, const Node *node)
{
    FILE *out = printer->out;
    const int index = node->index, *at = node->at;
    if (is_read(node)) {
        const char *field = node->op == OP_FIELD ? print_field(printer->system, index)
                                                 : graph_text(&printer->system->graph,
                                                              "CURLEW_INPUT(C%d)", index + 1);
        fprintf(out, node->reach ? "curlew_at(p, %s, %d, %d, %d)" : "curlew_get(p, %s)", field,
                at[0], at[1], at[2]);
        return;
    }
    switch (node->op) {
    case OP_NUMBER:
        print_number(printer, node->number);
        return;
    case OP_PARAMETER:
        fprintf(out, printer->on_host ? "setup->value[C%d].number" : "curlew_number(p, C%d)",
                index + 1);
        return;
    case OP_SPACING:
        fprintf(out, printer->on_host ? "setup->grid.spacing[%d]" : "curlew_spacing(p, %d)", index);
        return;
    case OP_WIDTH:
    case OP_INVERSE_WIDTH:
    case OP_INVERSE_DISTANCE:
        fprintf(out, "curlew_%s(p, %d, %d)",
                (const char *[]){"width", "inverse_width", "inverse_distance"}[node->op - OP_WIDTH],
                index, at[index]);
        return;
    case OP_CELLS:
        fprintf(out, "(double)setup->grid.cells[%d]", index);
        return;
    case OP_PLACE:
        fprintf(out, "curlew_place(p, %d, %d)", index, at[index]);
        return;
    case OP_CELL:
        fprintf(out, "(curlew_cell(p, %d) + %d)", index, at[index]);
        return;
    case OP_LARGEST:
        fprintf(out, "state->diagnostic[BOUND_%d]", index + 1);
        return;
    case OP_MAGNITUDE:
        fprintf(out, "state->largest[CURLEW_INPUT(C%d)]", index + 1);
        return;
    default:
        fputs("p.dt", out);
    }
}

static bool is_inline(Printer *printer, Node *node)
{
    return !printer->variable[node->id] && constant_of(printer, node) < 0;
}

/* Which argument of a sum is a product that can be fused with it, or -1. */
static int fused_argument(Printer *printer, Node *node)
{
    for (int i = 0; i < 2 && !printer->on_host && (node->op == OP_ADD || node->op == OP_SUBTRACT);
         i++)
        if (node->arg[i]->op == OP_MULTIPLY && is_inline(printer, node->arg[i]))
            return i;
    return -1;
}

static void print_operand(Printer *printer, Node *node, int least)
{
    const bool needs_brackets = is_inline(printer, node) && precedence(node) < least &&
                                !node_is_comparison(node) && fused_argument(printer, node) < 0;
    fputs(needs_brackets ? "(" : "", printer->out);
    print_c(printer, node);
    fputs(needs_brackets ? ")" : "", printer->out);
}

static void print_infix(Printer *printer, Node *node)
{
    print_operand(printer, node->arg[0], precedence(node));
    fprintf(printer->out, " %s ", graph_function(node->op)->name);
    print_operand(printer, node->arg[1], precedence(node) + 1);
}

static void print_signed(Printer *printer, Node *node, bool negates, const char *after)
{
    fputs(negates ? "-" : "", printer->out);
    print_operand(printer, node, negates ? CALL_PRECEDENCE : SIGN_PRECEDENCE);
    fputs(after, printer->out);
}

static void print_choice(Printer *printer, Node *condition, Node *yes, Node *no)
{
    const bool compares = node_is_comparison(condition) && constant_of(printer, condition) < 0;
    fputs("curlew_select(", printer->out);
    if (compares)
        print_infix(printer, condition);
    else
        print_operand(printer, condition, CALL_PRECEDENCE);
    fputs(compares ? ", " : " != 0, ", printer->out);
    print_signed(printer, yes, false, ", ");
    print_signed(printer, no, false, ")");
}

static void print_operation(Printer *printer, Node *node)
{
    const int fused = fused_argument(printer, node);
    const bool subtracts = node->op == OP_SUBTRACT;
    if (node->count == 0) {
        print_leaf(printer, node);
    } else if (fused >= 0) {
        fputs("curlew_fma(", printer->out);
        print_signed(printer, node->arg[fused]->arg[0], subtracts && fused == 1, ", ");
        print_signed(printer, node->arg[fused]->arg[1], false, ", ");
        print_signed(printer, node->arg[1 - fused], subtracts && fused == 0, ")");
    } else if (node->op == OP_IF) {
        print_choice(printer, node->arg[0], node->arg[1], node->arg[2]);
    } else if (node_is_comparison(node)) {
        print_choice(printer, node, printer->system->graph.one, printer->system->graph.zero);
    } else if (node->op == OP_NEGATE) {
        print_signed(printer, node->arg[0], true, "");
    } else if (precedence(node) < CALL_PRECEDENCE) {
        print_infix(printer, node);
    } else {
        fprintf(printer->out, "curlew_%s(", graph_function(node->op)->name);
        for (int i = 0; i < node->count; i++)
            print_signed(printer, node->arg[i], false, i + 1 < node->count ? ", " : ")");
    }
}

void print_c(Printer *printer, Node *node)
{
    if (printer->variable[node->id])
        fputs(printer->variable[node->id], printer->out);
    else if (constant_of(printer, node) >= 0)
        fprintf(printer->out, "p.k[%d]", constant_of(printer, node));
    else
        print_operation(printer, node);
}

/* ---- Variables ---- */

/* These cost nothing where they are used: a comparison in a choice, and a multiple of a value that
 * has been read, in a sum. So they are written out at each use. */
static bool is_repeated(const Node *node)
{
    return node_is_comparison(node) ||
           (node->op == OP_MULTIPLY && node->arg[0]->op == OP_NUMBER && is_read(node->arg[1]));
}

static void count_uses(Printer *printer, Node *node)
{
    if (printer->uses[node->id]++ > is_repeated(node) || constant_of(printer, node) >= 0)
        return;
    printer->operations++;
    for (int i = 0; i < node->count; i++)
        count_uses(printer, node->arg[i]);
}

/* A value that is read is named for its field and place, as at_c_m1_0 for c one cell below in x. */
static const char *variable_name(Printer *printer, const Node *node)
{
    System *system = printer->system;
    Graph *graph = &system->graph;
    const Equations *deck = system->deck;
    for (int let = 0; let < deck->lets; let++)
        if (printer->let[let] == node)
            return graph_text(graph, "let_%s", deck->let[let].name);
    if (!is_read(node))
        return graph_text(graph, "v%d", ++printer->variables);
    const char *name = node->op == OP_PARAMETER ? graph_text(graph, "input%d", node->index + 1)
                       : node->index < deck->fields
                           ? graph_text(graph, "at_%s", deck->field[node->index])
                           : graph_text(graph, "of_%s", print_field(system, node->index));
    for (int axis = 0; axis < deck->dims; axis++)
        name =
            graph_text(graph, node->at[axis] < 0 ? "%s_m%d" : "%s_%d", name, abs(node->at[axis]));
    return name;
}

/* Returns the number of terms that stand where the node is used. */
static int declare(Printer *printer, Node *node)
{
    if (!is_inline(printer, node) || (node->count == 0 && !is_read(node)))
        return 1;
    int terms = 0;
    for (int i = 0; i < node->count; i++)
        terms += declare(printer, node->arg[i]);
    const bool is_long = terms > LINE_TERMS * (node->op == OP_MULTIPLY ? 2 : 1);
    if (!is_read(node) && !is_long && (printer->uses[node->id] == 1 || is_repeated(node)))
        return terms + 1;
    const char *name = variable_name(printer, node);
    fprintf(printer->out, "    const %s %s = ", printer->on_host ? "double" : "real", name);
    print_operation(printer, node);
    fputs(";\n", printer->out);
    printer->variable[node->id] = name;
    return 1;
}

/* NOLINTEND(misc-no-recursion) */

void print_variables(Printer *printer, Node *const *nodes, int count)
{
    const size_t all = (size_t)printer->system->graph.nodes;
    memset(printer->uses, 0, all * sizeof *printer->uses);
    memset((void *)printer->variable, 0, all * sizeof *printer->variable);
    printer->variables = 0;
    for (int i = 0; i < count; i++)
        count_uses(printer, nodes[i]);
    for (int i = 0; i < count; i++)
        declare(printer, nodes[i]);
}

void print_constants(Printer *printer)
{
    printer->on_host = true;
    print_variables(printer, printer->constant, printer->constants);
    for (int i = 0; i < printer->constants; i++) {
        fprintf(printer->out, "    plan->k[%d] = ", i);
        print_c(printer, printer->constant[i]);
        fputs(";\n", printer->out);
    }
}
