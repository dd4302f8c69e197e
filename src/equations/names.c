/* Gives meaning to the names and calls of a syntax tree, and says what is wrong where it cannot. */
#include "src/equations/system.h"

#include "io/base/text.h"
#include "io/expr/syntax.h"
#include "kernels/grid/digest.h"

#include <string.h>
#include <strings.h>

/* NOLINTBEGIN(misc-no-recursion): the depth is counted against MAX_HEIGHT */

/* clang-format off */
enum { DX, DY, DZ, LAP, GRAD, DIV, DOT, ADVECT, FLUX, DIFF, DT, DTT, OPERATORS };
static const char *const operators[OPERATORS] = {
    "dx", "dy", "dz", "lap", "grad", "div", "dot", "advect", "flux", "diff", "dt", "dtt"};
/* clang-format on */

/* One expression, as it is being read. */
typedef struct Reading {
    System *system;
    const Typed *typed;
    bool of_constant; /* which knows no fields */
    const Term *rate; /* this term is read as `stand_in` */
    Node *stand_in;
} Reading;

#define REFUSE(term, ...)                                                                          \
    scalar(graph_refuse(&reading->system->graph, mark_of(reading, term), __VA_ARGS__))

static Value scalar(Node *node)
{
    return (Value){{node, node, node}};
}

static Mark mark_of(const Reading *reading, const Term *term)
{
    return (Mark){reading->typed, term->at, term->length};
}

static Value read_term(const Reading *reading, const Term *term);

static Node *read_scalar(const Reading *reading, const Term *term)
{
    const Value value = read_term(reading, term);
    if (value.is_vector)
        return REFUSE(term, "expected a number, but this is a vector; take its div or a dot").of[0];
    return value.of[0];
}

static Value read_vector(const Reading *reading, const Term *term)
{
    const Value value = read_term(reading, term);
    return value.is_vector ? value
                           : REFUSE(term, "expected a vector, such as grad(u) or k*grad(u)");
}

/* ---- Definitions ---- */

/* Gives the rate, with the terms on the left taken over to the right. */
static Value read_equation(const Reading *reading, const Term *equals)
{
    System *system = reading->system;
    Graph *graph = &system->graph;
    const int field = (int)(reading->typed - system->deck->equation);
    const Term *rate = names_find_rate(equals->first, true);
    const bool is_sum = rate != names_find_rate(equals->first, false);
    Node *stand_in = is_sum ? graph_leaf(graph, OP_RATE, -1, ON_SPACE | ON_FIELD) : graph->one;
    Node *left =
        read_scalar(&(Reading){system, reading->typed, false, rate, stand_in}, equals->first);
    Node *factor = !rate ? graph->one : is_sum ? graph_diff(graph, left, stand_in) : left;
    Node *terms = is_sum ? graph_replace(graph, left, stand_in, graph->zero) : graph->zero;
    if (factor->depends & ON_RATE || factor == graph->zero)
        return REFUSE(equals->first, "the factor on the left cannot be 0, or hold another dt");
    if (terms != graph->zero && system->deck->is_second_order[field])
        return REFUSE(equals->first, "no other term can stand beside dtt; move it to the right");
    Node *right = read_scalar(reading, equals->first->next);
    system->capacity[field] = factor;
    system->right[field] = rate ? right : graph->zero;
    system->left[field] = !rate                  ? MAKE(graph, OP_SUBTRACT, 0, left, right)
                          : terms != graph->zero ? terms
                                                 : NULL;
    return scalar(FORMULA(graph, "(a - b)/c", system->right[field], terms, factor));
}

static Value read_text(const Reading *reading, bool equation)
{
    System *system = reading->system;
    Graph *graph = &system->graph;
    AUTO_FREE Term *root = NULL;
    if (graph->status != STATUS_OK)
        return scalar(graph->zero);
    system->signature =
        checksum_text(reading->typed->name, checksum_text(reading->typed->text, system->signature));
    if (syntax_parse(reading->typed->text, equation, &root, graph->error) != STATUS_OK) {
        graph->status = error_context(graph->error, "%s", reading->typed->where);
        return scalar(graph->zero);
    }
    return equation ? read_equation(reading, root) : read_term(reading, root);
}

/* `term` is where it is used, or NULL. */
static Value define(const Reading *reading, const Term *term, Definition *definition, Reading own,
                    bool equation)
{
    if (definition->is_open && term)
        return REFUSE(term, "this is circular: %s%s%s depends on itself, through this expression",
                      equation ? "dt(" : "'", term->name, equation ? ")" : "'");
    if (!definition->value.of[0]) {
        definition->is_open = true;
        definition->value = read_text(&own, equation);
        definition->is_open = false;
    }
    return definition->value;
}

/* An expression in space or time is written out. Any other constant stays a name. */
static Value read_constant(const Reading *reading, const Term *term, int index)
{
    System *system = reading->system;
    const Constant *constant = &system->deck->constants->constant[index];
    system->signature = checksum_text(constant->name, system->signature + constant->depends);
    if (!constant->depends || !constant->expression) {
        Node *leaf = graph_leaf(&system->graph, OP_CONSTANT, index,
                                constant->depends | (constant->depends & ON_SPACE ? ON_COSTLY : 0));
        leaf->length = (int)strlen(constant->name);
        return scalar(leaf);
    }
    Typed *typed = graph_allocate(&system->graph, sizeof *typed);
    if (!typed)
        return scalar(system->graph.zero);
    *typed = (Typed){constant->name, constant->expression, constant->where};
    return define(reading, term, &system->constant[index], (Reading){system, typed, true}, false);
}

/* ---- Names ---- */

static int find_field(const Equations *deck, const Term *term)
{
    for (int field = 0; term->kind == TERM_NAME && field < deck->fields; field++)
        if (strcmp(term->name, deck->field[field]) == 0)
            return field;
    return -1;
}

static Value refuse_name(const Reading *reading, const Term *term)
{
    const Equations *deck = reading->system->deck;
    const char *names[MAX_FIELDS + MAX_LETS + MAX_DECK_CONSTANTS + 1] = {"pi"};
    int count = 1;
    for (int i = 0; i < deck->fields; i++)
        names[count++] = deck->field[i];
    for (int i = 0; i < deck->lets; i++)
        names[count++] = deck->let[i].name;
    for (int i = 0; i < deck->constants->count; i++)
        names[count++] = deck->constants->constant[i].name;
    const char *ending = strrchr(term->name, '_');
    if (ending && strlen(ending) == 2 && strchr("xyzt", ending[1]))
        for (int i = 0; i < deck->fields; i++)
            if (strlen(deck->field[i]) == (size_t)(ending - term->name) &&
                strncmp(term->name, deck->field[i], strlen(deck->field[i])) == 0)
                return REFUSE(term, "unknown name '%s'; did you mean d%c(%s)?", term->name,
                              ending[1], deck->field[i]);
    if (strcmp(term->name, "e") == 0)
        return REFUSE(term, "unknown name 'e'; for the exponential, write exp(...)");
    const int nearest = text_nearest(term->name, names, count);
    /* Any two short names are close. */
    if (nearest >= 0 && (term->length > 3 || strncasecmp(term->name, names[nearest], 1) == 0))
        return REFUSE(term, "unknown name '%.64s'; did you mean '%s'?", term->name, names[nearest]);
    if (deck->count == 0)
        return REFUSE(term, "unknown name '%.64s'; it is no field or constant", term->name);
    return REFUSE(term,
                  "unknown name '%.64s'; a field needs an equation, dt(%.64s) = ..., and any other "
                  "name goes under constants or model.let",
                  term->name, term->name);
}

/* Where an equation names T or X without declaring it, a field is more likely missing than meant
 * as a coordinate. So only a constant's expression takes those in any letter case. */
static Value read_name(const Reading *reading, const Term *term)
{
    System *system = reading->system;
    const Equations *deck = system->deck;
    const int field = reading->of_constant ? -1 : find_field(deck, term);
    if (field >= 0)
        return scalar(system_field(system, field));
    for (int let = 0; !reading->of_constant && let < deck->lets; let++)
        if (strcmp(term->name, deck->let[let].name) == 0)
            return define(reading, term, &system->let[let], (Reading){system, &deck->let[let]},
                          false);
    for (int index = 0; index < deck->constants->count; index++)
        if (strcmp(term->name, deck->constants->constant[index].name) == 0)
            return read_constant(reading, term, index);
    if (strcasecmp(term->name, "pi") == 0)
        return scalar(graph_number(&system->graph, M_PI));
    const int axis = text_position(term->name, (const char *[]){"x", "y", "z", "t"}, 4);
    if (axis < 0 || (*term->name < 'a' && !reading->of_constant))
        return refuse_name(reading, term);
    if (axis < 3 && axis >= deck->dims)
        return REFUSE(term, "a %d-D grid has no %c", deck->dims, 'x' + axis);
    return scalar(graph_leaf(&system->graph, axis < 3 ? OP_PLACE : OP_TIME, axis % 3, 1U << axis));
}

/* ---- Operators ---- */

static Value read_rate(const Reading *reading, const Term *term, int which)
{
    System *system = reading->system;
    const Equations *deck = system->deck;
    const int field = find_field(deck, term->first);
    if (deck->count == 0)
        return REFUSE(term, "%s can stand only in a typed equation", term->name);
    if (which == DTT || field < 0)
        return REFUSE(which == DTT ? term : term->first,
                      "on the right, only dt can stand, and only of a field that has an equation");
    if (deck->is_elliptic[field])
        return REFUSE(term, "the equation of %s has no dt on its left, so dt(%s) is not known",
                      deck->field[field], deck->field[field]);
    if (deck->is_second_order[field])
        return scalar(system_rate(system, field));
    const Value rate = define(reading, term->first, &system->equation[field],
                              (Reading){system, &deck->equation[field]}, true);
    return rate.of[0]->depends & ON_FLUX
               ? REFUSE(term, "the dt of a field that has a flux cannot stand on the right")
               : rate;
}

static Value read_diff(const Reading *reading, const Term *term)
{
    Node *of = read_scalar(reading, term->first), *by = read_scalar(reading, term->first->next);
    if (by->op != OP_FIELD)
        return REFUSE(term->first->next, "diff takes the derivative by a field, as in diff(f, c); "
                                         "along an axis, use dx, dy or dz");
    if (of->depends & (ON_OPERATOR | ON_RATE))
        return REFUSE(term, "diff is for a function of the fields in one cell, with no operator");
    return scalar(graph_diff(&reading->system->graph, of, by));
}

static Value read_flux(const Reading *reading, const Term *term)
{
    Graph *graph = &reading->system->graph;
    Node *of[MAX_ARGUMENTS] = {graph->zero, graph->zero, graph->zero};
    int axis = 0;
    for (const Term *arg = term->first; arg; arg = arg->next)
        if ((of[axis++] = read_scalar(reading, arg))->depends & (ON_OPERATOR | ON_RATE))
            return REFUSE(arg, "a flux is a function of the fields in one cell; write one with a "
                               "gradient as a term of its own, such as div(k*grad(u))");
    graph->mark = mark_of(reading, term);
    return scalar(graph_make(graph, OP_FLUX, 0, of));
}

/* The operators that are a sum over the axes, or a vector. */
static Value read_by_axis(const Reading *reading, const Term *term, int which)
{
    Graph *graph = &reading->system->graph;
    const Value a = which == DIV || which == DOT ? read_vector(reading, term->first)
                                                 : scalar(read_scalar(reading, term->first));
    Value b = which == DOT ? read_vector(reading, term->first->next) : a, result = a;
    const Term *velocity = term->first;
    Node *sum = graph->zero;
    for (int axis = 0; axis < reading->system->deck->dims; axis++) {
        if (which == ADVECT)
            b.of[axis] = read_scalar(reading, velocity = velocity->next);
        graph->mark = mark_of(reading, term);
        Node *part = which == DOT      ? operator_dot(graph, a.of[axis], b.of[axis], axis)
                     : which != ADVECT ? operator_derivative(graph, a.of[axis], axis)
                     : b.of[axis] == graph->zero
                         ? graph->zero
                         : MAKE(graph, OP_ADVECTION, axis, a.of[axis], b.of[axis]);
        result.of[axis] = part = which == LAP ? operator_derivative(graph, part, axis) : part;
        sum = MAKE(graph, OP_ADD, 0, sum, part);
    }
    result.is_vector = true;
    return which == GRAD ? result : scalar(sum);
}

/* At a wall, the dt(u) of a dtt equation has u's kind of condition with the value 0. That is right
 * only while u's own value or gradient there stays as it is. */
static Value check_rate_walls(const Reading *reading, const Term *term, Value result)
{
    System *system = reading->system;
    Graph *graph = &system->graph;
    const Equations *deck = system->deck;
    for (int i = 0; i < deck->fields * deck->dims; i++) {
        const int field = i / deck->dims;
        Node *entry = result.of[i % deck->dims];
        if (!(entry->depends & ON_RATE) ||
            graph_replace(graph, entry, system_rate(system, field), graph->zero) == entry)
            continue;
        for (const Wall *wall = deck->wall[field]; wall < deck->wall[field] + FACES; wall++)
            if (wall->kind == WALL_ROBIN || wall->in_kernel ||
                names_read(system, &wall->value)->depends & ON_TIME)
                return REFUSE(term,
                              "this needs dt(%s) at a boundary where it is not known. Declare it "
                              "as a field, with dt(%s) = v, and give v its own condition",
                              deck->field[field], deck->field[field]);
    }
    return result;
}

static Value read_operator(const Reading *reading, const Term *term, int which)
{
    Graph *graph = &reading->system->graph;
    const int dims = reading->system->deck->dims;
    const int count = which == ADVECT ? 1 + dims
                      : which == FLUX ? dims
                                      : 1 + (which == DOT || which == DIFF);
    if (term->count != count)
        return REFUSE(term, "%s takes %d argument%s%s, not %d", term->name, count,
                      count > 1 ? "s" : "",
                      which == ADVECT ? " here (what is carried, and a velocity for each axis)"
                      : which == FLUX ? " here (one for each axis)"
                                      : "",
                      term->count);
    if (which == DT || which == DTT)
        return read_rate(reading, term, which);
    if (which == DIFF || which == FLUX)
        return (which == DIFF ? read_diff : read_flux)(reading, term);
    if (which > DZ)
        return check_rate_walls(reading, term, read_by_axis(reading, term, which));
    if (which >= dims)
        return REFUSE(term, "a %d-D grid has no %c", dims, 'x' + which);
    Node *operand = read_scalar(reading, term->first);
    graph->mark = mark_of(reading, term);
    reading->system->is_anisotropic |= (operand->depends & (ON_DX | ON_DX << 1 | ON_DX << 2)) != 0;
    return check_rate_walls(reading, term, scalar(operator_derivative(graph, operand, which)));
}

/* ---- Functions ---- */

static Value refuse_call(const Reading *reading, const Term *term)
{
    const char *names[128] = {"ln", "not"};
    int count = 2, arguments = text_position(term->name, names, count) >= 0;
    for (Op op = OP_IF; graph_function(op); op++) {
        if (op == OP_WENO || op == OP_SLOPE)
            continue;
        names[count++] = graph_function(op)->name;
        if (strcasecmp(term->name, graph_function(op)->name) == 0)
            arguments = graph_function(op)->arguments;
    }
    if (arguments > 0)
        return REFUSE(term, "%s takes %d argument%s, not %d", term->name, arguments,
                      arguments > 1 ? "s" : "", term->count);
    memcpy((void *)(names + count), (const void *)operators, sizeof operators);
    int nearest = strlen(term->name) > 2 ? text_nearest(term->name, names, count + OPERATORS) : -1;
    if (strncasecmp(term->name, "lap", 3) == 0)
        nearest = count + LAP;
    if (term->length == 3 && *term->name == 'd' && strspn(term->name + 1, "xyz") == 2)
        return REFUSE(term, "unknown function '%s'; write d%c(d%c(u))", term->name, term->name[1],
                      term->name[2]);
    if (nearest >= 0 && strncasecmp(term->name, names[nearest], 2) == 0)
        return REFUSE(term, "unknown function '%.64s'; did you mean '%s'?", term->name,
                      names[nearest]);
    return REFUSE(term,
                  "unknown function '%.64s'. A product needs a *; the operators are dx, dy, dz, "
                  "lap, grad, div, dot, advect, flux and diff",
                  term->name);
}

/* Vectors may be added, negated and scaled. */
static Value read_arithmetic(const Reading *reading, const Term *term)
{
    Graph *graph = &reading->system->graph;
    const Value a = read_term(reading, term->first);
    const Value b = term->count > 1 ? read_term(reading, term->first->next) : a;
    const char symbol = *term->name;
    if (symbol == '*'   ? a.is_vector && b.is_vector
        : symbol == '/' ? b.is_vector
                        : a.is_vector != b.is_vector)
        return REFUSE(term, "a vector can be added to a vector, or scaled by a number; for the "
                            "product of two, use dot(a, b)");
    Value result = {.is_vector = a.is_vector || b.is_vector};
    graph->mark = mark_of(reading, term);
    for (int axis = 0; axis < 3; axis++)
        result.of[axis] =
            graph_call(graph, term->name, (Node *[]){a.of[axis], b.of[axis]}, term->count);
    return result;
}

static Value read_call(const Reading *reading, const Term *term)
{
    Graph *graph = &reading->system->graph;
    const int which = text_position(term->name, operators, OPERATORS);
    if (which >= 0)
        return read_operator(reading, term, which);
    if (strchr("+-*/", *term->name))
        return read_arithmetic(reading, term);
    const bool folds =
        term->count > 0 && text_position(term->name, (const char *[]){"min", "max"}, 2) >= 0;
    Node *args[MAX_ARGUMENTS] = {0};
    int count = 0;
    for (const Term *arg = term->first; arg && count < MAX_ARGUMENTS; arg = arg->next) {
        args[count++] = read_scalar(reading, arg);
        graph->mark = mark_of(reading, term);
        if (folds && count == 2)
            args[--count - 1] = graph_call(graph, term->name, args, 2);
    }
    Node *node = folds ? args[0] : graph_call(graph, term->name, args, count);
    return node ? scalar(node) : refuse_call(reading, term);
}

static Value read_term(const Reading *reading, const Term *term)
{
    System *system = reading->system;
    Graph *graph = &system->graph;
    if (system->depth == MAX_HEIGHT)
        return REFUSE(term, "with its names written out, it nests more than %d deep", MAX_HEIGHT);
    if (graph->status != STATUS_OK)
        return scalar(graph->one);
    if (term == reading->rate)
        return scalar(reading->stand_in);
    system->depth++;
    graph->mark = mark_of(reading, term);
    const Value value = term->kind == TERM_NUMBER ? scalar(graph_number(graph, term->number))
                        : term->kind == TERM_NAME ? read_name(reading, term)
                                                  : read_call(reading, term);
    system->depth--;
    return value;
}

static const Term *find_call(const Term *term, const char *const *name, bool in_sums)
{
    if (term->kind != TERM_CALL)
        return NULL;
    if (text_position(term->name, name, 1) == 0)
        return term;
    if (!strchr(in_sums ? "*/+-" : "*/", *term->name))
        return NULL;
    const Term *found = find_call(term->first, name, in_sums);
    return found || *term->name == '/' || term->count == 1
               ? found
               : find_call(term->first->next, name, in_sums);
}

const Term *names_find_rate(const Term *left, bool in_sums)
{
    const Term *second = find_call(left, operators + DTT, in_sums);
    return second ? second : find_call(left, operators + DT, in_sums);
}

Node *names_read_term(System *system, const Typed *typed, const Term *term)
{
    return read_scalar(&(Reading){system, typed}, term);
}

Node *names_read(System *system, const Typed *typed)
{
    if (!typed->text)
        return system->graph.zero;
    const Value value = read_text(&(Reading){system, typed}, false);
    if (value.is_vector || value.of[0]->depends & (ON_FLUX | ON_RATE))
        return graph_refuse(&system->graph, (Mark){typed},
                            "expected a number for each cell, with no vector, flux or dt");
    return value.of[0];
}

/* NOLINTEND(misc-no-recursion) */

void names_read_let(System *system, int let)
{
    const Reading own = {system, &system->deck->let[let]};
    define(&own, NULL, &system->let[let], own, false);
}

void names_read_equation(System *system, int field)
{
    const Reading own = {system, &system->deck->equation[field]};
    define(&own, NULL, &system->equation[field], own, true);
}
