/* Takes out of the equations what needs no field, as parameters of the generated model whose
 * defaults are expressions in the deck's constants. The engine then computes a number once, a
 * function of t once for each stage, and a function of space once for each cell. Only what mixes
 * space and time stays in the kernels, and that is declared too, for the time step to follow. */
#include "src/equations/system.h"

#include "io/expr/syntax.h"

#include <stdlib.h>
#include <string.h>

/* A kernel computes so shallow a polynomial in x, y and z faster than it reads it. */
enum { CHEAP_HEIGHT = 3 };

Node *parameters_add(System *system, Parameter parameter)
{
    int index = 0;
    while (index < system->parameters &&
           (strcmp(system->parameter[index].text, parameter.text) != 0 ||
            system->parameter[index].type != parameter.type))
        index++;
    if (index == MAX_PARAMETERS)
        return graph_refuse(
            &system->graph, system->graph.mark,
            "the equations may have %d different coefficients, and this is one more",
            MAX_PARAMETERS);
    system->parameter[index] = parameter;
    system->parameters += index == system->parameters;
    return graph_leaf(&system->graph, OP_PARAMETER, index, parameter.depends | ON_PARAMETER);
}

static bool has_text(const Node *node)
{
    return node->length < EXPR_MAX_LENGTH && node->height < EXPR_MAX_DEPTH &&
           !(node->depends & (ON_FIELD | ON_OPERATOR | ON_PARAMETER));
}

const char *parameters_text(System *system, const Node *node)
{
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = has_text(node) ? open_memstream(&text, &length) : NULL;
    if (!out)
        return NULL;
    print_text(out, system, node);
    fclose(out);
    return graph_text(&system->graph, "%s", text);
}

static Node *declare(System *system, const Node *node, CurlewType type)
{
    const char *text = parameters_text(system, node);
    if (!text)
        return graph_refuse(&system->graph, node->mark,
                            has_text(node)
                                ? "out of memory"
                                : "with its names written out, this is longer or deeper than an "
                                  "expression may be; put parts of it in a file");
    const unsigned depends = node->depends & (ON_SPACE | ON_TIME);
    return parameters_add(system,
                          (Parameter){text, type, depends | (type == CURLEW_FIELD ? ON_SPACE : 0)});
}

Node *parameters_add_mirrored(System *system, Node *node)
{
    return declare(system, node, CURLEW_FIELD);
}

Node *parameters_add_whole(System *system, Node *node)
{
    return declare(system, node,
                   node->depends & ON_SPACE  ? CURLEW_COEFFICIENT
                   : node->depends & ON_TIME ? CURLEW_SIGNAL
                                             : CURLEW_NUMBER);
}

/* The key tells whether the time step already follows something that the node is part of. */
/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *extract(const Rule *rule, Node *node)
{
    System *system = rule->context;
    const bool in_space = node->depends & ON_SPACE, in_time = node->depends & ON_TIME;
    const bool is_free = has_text(node);
    if (node->op == OP_NUMBER)
        return node;
    if (is_free &&
        (!in_space || (!in_time && (node->depends & ON_COSTLY || node->height > CHEAP_HEIGHT))))
        return parameters_add_whole(system, node);
    if (node->op == OP_NOISE || node->op == OP_GAUSS)
        return graph_refuse(rule->graph, node->mark,
                            "in an equation, noise is fixed, so its seed must be a number");
    if (is_free && in_time && !rule->key)
        declare(system, node, CURLEW_FIELD);
    return graph_rebuild(&(Rule){extract, rule->graph, rule->key || is_free, system}, node);
}

Node *parameters_known(Node *node)
{
    return graph_recall(&(Rule){extract}, node);
}

Node *parameters_extract(System *system, Node *node)
{
    return node ? graph_apply(&(Rule){extract, &system->graph, false, system}, node) : NULL;
}
