/* Reads the model navier_stokes. Its fields come first, so that the boundary can be read; then the
 * model is compiled with the deck's expressions and kinds of boundary. */
#include "src/config/reader.h"

#include <stdlib.h>
#include <string.h>

static const char *const keys[] = {"name",    "precision", "subnormals",    "viscosity",
                                   "scalars", "force",     "bulk_velocity", "solid",
                                   "subgrid", SOLVER_KEYS};

enum { DIFFUSIVITY, SOURCE, BOUNDED };
static const Key scalar_keys[] = {{"diffusivity", KEY_NUMBER, .max = HUGE_VAL, .required = true},
                                  {"source", KEY_TEXT},
                                  {"bounded", KEY_FLAG, .fallback = "false"},
                                  {NULL}};

/* ---- The section `model` ---- */

static Status add_field(const Reader *reader, const DeckNode *node, const char *name)
{
    Config *config = reader->config;
    Equations *equations = &config->equations;
    char where[DECK_WHERE];
    const int field = equations->fields;
    TRY(equations_add_field(equations, (Typed){name, NULL, deck_where(reader->given, node, where)},
                            reader->error));
    const bool is_computed = field == equations->dims || strcmp(name, "nu_t") == 0;
    config->loaded.fields[config->loaded.field_count++] =
        (ModelField){equations->field[field], is_computed ? NULL : "0", "", CURLEW_NO_WORD,
                     field < equations->dims ? 1U << field : 0};
    return STATUS_OK;
}

static Status read_scalar(const Reader *reader, DeckNode *map, DeckNode *resolved,
                          FluidScalar *scalar)
{
    if (fluid_takes_word(map->key) || strcmp(map->key, "nu_t") == 0)
        return REFUSE(reader, map,
                      "that word has a meaning in " FLUID_MODEL "; choose another name");
    TRY(add_field(reader, map, map->key));
    if (map->kind != DECK_MAP)
        return refuse_value(reader, map, "keys, as {diffusivity: 0.01}");
    TRY(check_keys(reader, map, scalar_keys));
    const DeckNode *node[3];
    for (int key = DIFFUSIVITY; key <= BOUNDED; key++)
        TRY(find_entry(reader, &scalar_keys[key], map, &node[key]));
    TRY(read_value(reader, &scalar_keys[DIFFUSIVITY], node[DIFFUSIVITY], resolved,
                   &scalar->diffusivity));
    if (node[SOURCE])
        TRY(read_typed(reader, node[SOURCE], "source", resolved, &scalar->source));
    double flag = 0;
    TRY(read_value(reader, &scalar_keys[BOUNDED], node[BOUNDED], resolved, &flag));
    scalar->bounded = flag != 0;
    return STATUS_OK;
}

static Status read_scalars(const Reader *reader, const DeckNode *map, DeckNode *resolved)
{
    Fluid *fluid = &reader->config->fluid;
    if (!map || (map->text && !*map->text))
        return STATUS_OK;
    if (map->kind != DECK_MAP)
        return refuse_value(reader, map, schema_model_key("scalars")->takes);
    if (map->count > MAX_SCALARS)
        return REFUSE(reader, map, "expected at most %d, but found %d", MAX_SCALARS, map->count);
    DeckNode *kept = deck_add(reader->resolved, resolved, "scalars", DECK_MAP, NULL);
    for (DeckNode *entry = map->first; entry; entry = entry->next)
        if (entry->kind != DECK_NULL)
            TRY(read_scalar(reader, entry,
                            deck_add(reader->resolved, kept, entry->key, DECK_MAP, NULL),
                            &fluid->scalar[fluid->scalars++]));
    return STATUS_OK;
}

/* An entry that is null stays without a text. */
static Status read_vector(const Reader *reader, const DeckNode *map, const char *name,
                          DeckNode *resolved, Typed *vector)
{
    const DeckNode *node = given_entry(map, name);
    if (!node)
        return STATUS_OK;
    TRY(check_vector_entries(reader, node));
    DeckNode *kept = deck_add(reader->resolved, resolved, name, DECK_LIST, NULL);
    for (const DeckNode *entry = node->first; entry; entry = entry->next, vector++)
        if (entry->kind == DECK_NULL)
            deck_add(reader->resolved, kept, NULL, DECK_NULL, NULL);
        else
            TRY(read_typed(reader, entry, NULL, kept, vector));
    return STATUS_OK;
}

Status read_fluid(Reader *reader, DeckNode *map, DeckNode *resolved)
{
    Config *config = reader->config;
    Fluid *fluid = &config->fluid;
    TRY(check_names(reader, map, keys, sizeof keys / sizeof *keys));
    if (!given_entry(map, "viscosity"))
        return REFUSE(reader, map, "viscosity is required: a number, 0 or more");
    TRY(read_value(reader, schema_model_key("viscosity"), given_entry(map, "viscosity"), resolved,
                   &fluid->viscosity));
    for (int axis = 0; axis < config->setup.grid.dims; axis++)
        TRY(add_field(reader, map, (char[]){(char)('u' + axis), '\0'}));
    TRY(add_field(reader, map, "p"));
    TRY(read_scalars(reader, given_entry(map, "scalars"), resolved));
    TRY(read_vector(reader, map, "force", resolved, fluid->force));
    TRY(read_vector(reader, map, "bulk_velocity", resolved, fluid->bulk_velocity));
    if (given_entry(map, "solid"))
        TRY(read_typed(reader, given_entry(map, "solid"), "solid", resolved,
                       &config->equations.solid));
    const DeckNode *subgrid = entry_or(reader, map, "subgrid", "none");
    double choice = 0;
    TRY(deck_check(reader->given, reader->error));
    TRY(read_value(reader, schema_model_key("subgrid"), subgrid, resolved, &choice));
    if ((fluid->subgrid = choice != 0))
        TRY(add_field(reader, subgrid, "nu_t"));
    TRY(read_solver(reader, map, resolved));
    return deck_check(reader->resolved, reader->error);
}

/* ---- Once the boundary is known ---- */

static Status check_problem(const Reader *reader, const DeckNode *map)
{
    const Config *config = reader->config;
    const Fluid *fluid = &config->fluid;
    bool sticks = config->equations.solid.text;
    for (int axis = 0; axis < config->setup.grid.dims; axis++) {
        if (fluid->bulk_velocity[axis].text && !axis_is_periodic(&config->setup, axis))
            return REFUSE(reader, given_entry(map, "bulk_velocity"),
                          "%c is not periodic, so its entry must be null", 'x' + axis);
        for (int side = 0; side < 2; side++)
            sticks |= config->setup.boundary[axis == 0][axis][side].kind == CURLEW_DIRICHLET &&
                      !(fluid->inflows >> (2 * axis + side) & 1);
    }
    if (sticks && fluid->viscosity == 0 && !fluid->subgrid)
        reader_warn(reader, given_entry(map, "viscosity"),
                    "with no viscosity, no_slip has no meaning on a wall or a solid");
    return STATUS_OK;
}

/* A checkpoint's deck is only compared with another, so it needs no model. */
Status build_fluid(Reader *reader)
{
    Config *config = reader->config;
    const DeckNode *map = deck_child(deck_root(reader->given), "model");
    TRY(check_problem(reader, map));
    /* A polynomial would overshoot in a scalar that is bounded, or that jumps at a solid. */
    const int first = fluid_first_scalar(&config->equations);
    for (int field = 0; field < first + config->fluid.scalars; field++)
        config->initial[field].keeps_detail =
            field < first ||
            !(config->fluid.scalar[field - first].bounded || config->equations.solid.text);
    if (reader->known_model)
        return STATUS_OK;
    AUTO_FREE char *source = NULL;
    TRY(fluid_write(&config->equations, &config->fluid, &source, reader->error));
    TRY(compile_written_model(reader, FLUID_MODEL, source));
    TRY(read_fallbacks(reader, map));
    CurlewValue *value = &config->setup.value[model_parameter(config->model, "viscosity")];
    value->number = config->fluid.viscosity;
    for (int s = 0; s < config->fluid.scalars; s++)
        value[1 + s].number = config->fluid.scalar[s].diffusivity;
    return STATUS_OK;
}

/* ---- Output ---- */

Status add_fluid_output(const Reader *reader, DeckNode *output)
{
    static const struct {
        int dims;
        const char *name, *text;
    } usual[] = {
        {2, "vorticity", "dx(v) - dy(u)"},
        {2, "Q", "-(dx(u)^2 + dy(v)^2)/2 - dy(u)*dx(v)"},
        {3, "vorticity_x", "dy(w) - dz(v)"},
        {3, "vorticity_y", "dz(u) - dx(w)"},
        {3, "vorticity_z", "dx(v) - dy(u)"},
        {3, "Q", "-(dx(u)^2 + dy(v)^2 + dz(w)^2)/2 - dy(u)*dx(v) - dz(u)*dx(w) - dz(v)*dy(w)"}};
    const Config *config = reader->config;
    DeckNode *derived = given_entry(output, "derived");
    derived = derived ? derived : deck_add(reader->given, output, "derived", DECK_MAP, NULL);
    for (size_t i = 0; derived && derived->kind == DECK_MAP && i < sizeof usual / sizeof *usual;
         i++)
        if (usual[i].dims == config->setup.grid.dims && !deck_child(derived, usual[i].name) &&
            model_field(config->model, usual[i].name) < 0)
            deck_add(reader->given, derived, usual[i].name, DECK_SCALAR, usual[i].text);
    return deck_check(reader->given, reader->error);
}
