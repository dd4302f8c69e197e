/* Reads the keys of the section `model` that steer its global solves. */
#include "src/config/reader.h"

#include <string.h>
#include <strings.h>

const DeckNode *given_general(const Reader *reader, const DeckNode *map, const char *name)
{
    for (const CurlewParameter *own = reader->config->model->parameters; own->name; own++)
        if (strcasecmp(own->name, name) == 0)
            return NULL;
    return given_entry(map, name);
}

Status read_solver(Reader *reader, const DeckNode *map, DeckNode *resolved)
{
    Setup *setup = &reader->config->setup;
    const DeckNode *node = given_general(reader, map, "solver");
    double method = SOLVE_AUTO;
    if (node)
        TRY(read_value(reader, schema_model_key("solver"), node, resolved, &method));
    setup->solver = (SolveMethod)method;
    if ((node = given_general(reader, map, "solver_tolerance")))
        TRY(read_value(reader, schema_model_key("solver_tolerance"), node, resolved,
                       &setup->solver_tolerance));
    if (!(node = given_general(reader, map, "petsc_options")))
        return STATUS_OK;
    if (!node->text || node->text[strspn(node->text, " \t\r\n")] != '-')
        return refuse_value(reader, node, "options such as '-ksp_type gmres'");
    return read_text(reader, schema_model_key("petsc_options"), node, resolved,
                     &setup->petsc_options);
}

double config_solver_tolerance(const Config *config)
{
    const double given = config->setup.solver_tolerance;
    return given > 0 ? given : config->model->wide ? 1e-8 : 1e-6;
}

Status check_solver_keys(const Reader *reader)
{
    static const char *const keys[] = {SOLVER_KEYS};
    const DeckNode *map = deck_child(deck_root(reader->given), "model");
    for (size_t i = 0; !reader->config->plan.solver && i < sizeof keys / sizeof *keys; i++)
        if (given_general(reader, map, keys[i]))
            return REFUSE(reader, given_entry(map, keys[i]), "this model has no global solve");
    if (reader->config->plan.solves > 0 && reader->config->equations.order > 2)
        reader_warn(reader, given_entry(map, "order"),
                    "elliptic equations and implicit terms are solved to second order only");
    return STATUS_OK;
}
