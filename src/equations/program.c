/* Turns an expression for output into a list of instructions. */
#include "src/equations/program.h"

#include "io/base/text.h"
#include "io/expr/functions.h"
#include "src/equations/system.h"

#include <stdlib.h>

enum { MAX_INSTRUCTIONS = 20000 };

typedef struct Listing {
    System *system;
    Program *program;
    int *position; /* by id: 1 + that of its instruction, or 0 */
} Listing;

static double negative(double a, double b, double c)
{
    (void)b, (void)c;
    return -a;
}

static Instruction instruction_of(const Node *node)
{
    Instruction made = {
        CODE_APPLY, {0}, node->index, {node->at[0], node->at[1], node->at[2]}, node->number};
    static const Code codes[] = {[OP_NUMBER] = CODE_NUMBER,
                                 [OP_PLACE] = CODE_PLACE,
                                 [OP_FIELD] = CODE_FIELD,
                                 [OP_PARAMETER] = CODE_PARAMETER,
                                 [OP_SPACING] = CODE_SPACING,
                                 [OP_CELLS] = CODE_CELLS,
                                 [OP_CELL] = CODE_CELL,
                                 [OP_ADD] = CODE_ADD,
                                 [OP_SUBTRACT] = CODE_SUBTRACT,
                                 [OP_MULTIPLY] = CODE_MULTIPLY,
                                 [OP_DIVIDE] = CODE_DIVIDE,
                                 [OP_WIDTH] = CODE_WIDTH,
                                 [OP_INVERSE_WIDTH] = CODE_INVERSE_WIDTH,
                                 [OP_INVERSE_DISTANCE] = CODE_INVERSE_DISTANCE};
    if (node->op <= OP_DIVIDE)
        made.code = codes[node->op];
    else
        made.function =
            node->op == OP_NEGATE ? negative : expr_function(graph_function(node->op)->name)->value;
    return made;
}

/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static int list(const Listing *listing, const Node *node)
{
    Program *program = listing->program;
    if (!listing->position[node->id]) {
        Instruction made = instruction_of(node);
        for (int i = 0; i < node->count; i++)
            made.operand[i] = list(listing, node->arg[i]);
        program->instruction[program->count++] = made;
        program->reach = (int)fmax(program->reach, node->reach);
        listing->position[node->id] = program->count;
    }
    return listing->position[node->id] - 1;
}

/* Sets the reduction and the face, and gives the term that is reduced. */
static const Term *read_reduction(System *system, const Typed *typed, const Term *root,
                                  Program *program)
{
    static const char *const reductions[] = {"integral", "mean", "minimum", "maximum"};
    static const char *const faces[] = {"x_low", "x_high", "y_low", "y_high", "z_low", "z_high"};
    const Equations *deck = system->deck;
    program->reduction = root->kind == TERM_CALL ? text_position(root->name, reductions, 4) : -1;
    if (program->reduction < 0 || root->count < 1 || root->count > 2) {
        graph_refuse(&system->graph, (Mark){typed, root->at, root->length},
                     "expected integral, mean, minimum or maximum of an expression, as in mean(u) "
                     "or mean(-dx(u), x_low), with any factor inside the brackets");
        return root;
    }
    const Term *face = root->first->next;
    if (!face)
        return root->first;
    const Mark mark = {typed, face->at, face->length};
    program->face = face->kind == TERM_NAME ? text_position(face->name, faces, 2 * deck->dims) : -1;
    if (program->face < 0)
        graph_refuse(&system->graph, mark, "expected a face of the %d-D grid, such as x_low",
                     deck->dims);
    return root->first;
}

/* A cell's width along the stretched axis, as a share of the mean. */
static Node *share_of_width(System *system)
{
    const int last = system->deck->dims - 1;
    return FORMULA(&system->graph, "a/b", system_width(system, last, 0),
                   graph_leaf(&system->graph, OP_SPACING, last, 0));
}

/* NULL if every cell counts in full. */
static Node *weight_of_cell(System *system, const Program *program)
{
    Graph *graph = &system->graph;
    Node *inside = system->solid ? FORMULA(graph, "a == 0", system->solid) : NULL;
    if (!program->weighs)
        return inside;
    return inside ? FORMULA(graph, "a*b", share_of_width(system), inside) : share_of_width(system);
}

static Node *read_value(System *system, const Typed *text, const Term *term, int face)
{
    Graph *graph = &system->graph;
    Node *value = names_read_term(system, text, term);
    for (int field = 0; field < system->deck->fields; field++)
        if (system->deck->rate_field[field] > 0)
            value = graph_replace(graph, value, system_rate(system, field),
                                  system_field(system, system->deck->rate_field[field]));
    if (value->depends & (ON_FLUX | ON_RATE))
        graph_refuse(graph, (Mark){text},
                     value->depends & ON_FLUX
                         ? "output cannot hold a flux"
                         : "leapfrog steps keep no dt of a field; set model.integrator: rk4");
    value = parameters_extract(system, value);
    value =
        face < 0 ? stencils_expand(system, value, false) : stencils_on_face(system, value, face);
    return conditions_apply(system, value, -1);
}

static Status finish(System *system, Node *const *values, Node *inside, const char *where,
                     Program *program)
{
    Graph *graph = &system->graph;
    const Listing listing = {system, program,
                             graph_allocate(graph, (size_t)graph->nodes * sizeof(int))};
    TRY(graph->status);
    if (!(program->instruction = allocate((size_t)graph->nodes, sizeof(Instruction), graph->error)))
        return STATUS_FAILED;
    for (int i = 0; i < program->values; i++)
        program->value[i] = list(&listing, values[i]);
    program->inside = inside ? list(&listing, inside) : -1;
    for (const Parameter *parameter = system->parameter; program->parameters < system->parameters;
         parameter++) {
        const bool is_read = parameter->type != CURLEW_FIELD || !(parameter->depends & ON_TIME);
        char *text = text_format(graph->error, "%s", is_read ? parameter->text : "0");
        if (!text)
            return STATUS_FAILED;
        program->parameter[program->parameters++] =
            (Coefficient){text, is_read ? parameter->depends : 0, parameter->type == CURLEW_FIELD};
    }
    if (program->count > MAX_INSTRUCTIONS || program->reach > CURLEW_MAX_RADIUS)
        return FAIL(graph->error, STATUS_BAD_INPUT,
                    "%s: it may take %d operations and reach %d cells, but has %d and %d", where,
                    MAX_INSTRUCTIONS, CURLEW_MAX_RADIUS, program->count, program->reach);
    return STATUS_OK;
}

/* What a program is made from. */
typedef struct Source {
    System *system;
    Term *root[MAX_VALUES];
} Source;

static void source_close(Source *source)
{
    for (int i = 0; i < MAX_VALUES; i++)
        free(source->root[i]);
    system_close(&source->system);
}

static Status begin(const Equations *equations, const Typed *texts, int count, Source *source,
                    Program **program, Error *error)
{
    if (!(*program = allocate(1, sizeof **program, error)))
        return STATUS_FAILED;
    **program = (Program){.values = count, .reduction = CURLEW_DERIVED, .face = -1};
    TRY(system_open(equations, &source->system, error));
    for (int i = 0; i < count; i++)
        if (syntax_parse(texts[i].text, false, &source->root[i], error) != STATUS_OK)
            return error_context(error, "%s", texts[i].where);
    source->system->is_output = true;
    system_read_equations(source->system);
    return STATUS_OK;
}

Status program_compile(const Equations *equations, Typed text, bool reduces, Program **program,
                       Error *error)
{
    AUTO(source_close) Source source = {0};
    TRY(begin(equations, &text, 1, &source, program, error));
    System *system = source.system;
    Program *made = *program;
    const Term *term = reduces ? read_reduction(system, &text, *source.root, made) : *source.root;
    Node *value = read_value(system, &text, term, made->face);
    made->weighs = equations->stretched &&
                   (made->face < 0 || made->face / 2 != equations->dims - 1) &&
                   (made->reduction == CURLEW_INTEGRAL || made->reduction == CURLEW_MEAN);
    if (made->weighs)
        value = FORMULA(&system->graph, "a*b", share_of_width(system), value);
    return finish(system, &value, weight_of_cell(system, made), text.where, made);
}

Status program_compile_joint(const Equations *equations, const Typed *texts, int count,
                             unsigned dropped, Program **program, Error *error)
{
    AUTO(source_close) Source source = {0};
    TRY(begin(equations, texts, count, &source, program, error));
    Node *values[MAX_VALUES] = {0};
    for (int i = 0; i < count; i++)
        values[i] = read_value(source.system, &texts[i], source.root[i], -1);
    (*program)->weighs = equations->stretched && dropped >> (equations->dims - 1);
    return finish(source.system, values, dropped ? weight_of_cell(source.system, *program) : NULL,
                  texts[count - 1].where, *program);
}

void program_free(Program *program)
{
    for (int i = 0; program && i < program->parameters; i++)
        free((char *)program->parameter[i].text);
    if (program)
        free(program->instruction);
    free(program);
}
