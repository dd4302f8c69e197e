/* The calls of curlew.h that describe the fields and give their addresses, on the host or a GPU. */
#include "src/api/simulation.h"

#include "io/base/name_list.h"
#include "io/base/text.h"

#include <string.h>

/* ---- Describing ---- */

/* In `flow`, and in a model of interface 1 that is like it, the walls run through the nodes. The
 * fields that it keeps there are shown from other slots. */
static bool lies_on_nodes(const Config *config, int field)
{
    return config->model->classic && config->model->walls &&
           config->plan.slot[field].shown != field;
}

/* That of a field or a declared temporary; NULL for any other slot. */
static const char *slot_name(const Config *config, int slot)
{
    const Slot *own = &config->plan.slot[slot];
    if (slot < config->model->field_count)
        return config->model->fields[slot].name;
    return own->name && model_field(config->model, own->name) < 0 ? own->name : NULL;
}

static Status add_field(CurlewSimulation *simulation, int slot, int value, AxisSet walls,
                        Error *error)
{
    char *name = text_format(error, "%s%s%s%s", slot_name(simulation->config, slot),
                             walls & 1 ? ".x_low" : "", walls & 2 ? ".y_low" : "",
                             walls & 4 ? ".z_low" : "");
    simulation->field[simulation->fields++] = (ListedField){name, slot, value, walls};
    return name ? STATUS_OK : STATUS_FAILED;
}

Status simulation_list_fields(CurlewSimulation *simulation, Error *error)
{
    const Config *config = simulation->config;
    const CellLayout *layout = cells_whole(&config->plan.cells);
    const int slots = layout->pinn ? config->model->field_count : config->plan.slots;
    for (AxisSet walls = 0; walls < 8; walls++)
        for (int slot = 0; slot < slots; slot++)
            for (int at = 0; slot_name(config, slot) && at < layout->values; at++) {
                const CellValue *value = &layout->value[at];
                if (layout->pinn ? !walls && value->word == config->model->fields[slot].word
                                 : value->slot == slot && (AxisSet)value->wall == walls)
                    TRY(add_field(simulation, slot, at, walls, error));
            }
    return STATUS_OK;
}

static CurlewFieldInfo describe(const CurlewSimulation *simulation, const ListedField *listed)
{
    const Config *config = simulation->config;
    const bool temporary = listed->slot >= config->model->field_count;
    const AxisSet staggered = temporary ? config->plan.slot[listed->slot].staggered
                                        : config->model->fields[listed->slot].staggered;
    const Box box = simulation->shard.box;
    CurlewFieldInfo info = {listed->name,  config->model->wide ? CURLEW_F64 : CURLEW_F32,
                            listed->walls, temporary,
                            {1, 1, 1},     {0.5, 0.5, 0.5}};
    if (!temporary && field_is_integer(&config->model->fields[listed->slot]))
        info.type = CURLEW_U32;
    for (int axis = 0; axis < config->setup.grid.dims; axis++) {
        const bool on_wall = listed->walls >> axis & 1;
        info.count[axis] = on_wall ? box.lo[axis] == 0 : box_length(box, axis);
        if (on_wall || lies_on_nodes(config, listed->slot))
            info.offset[axis] = 0;
        else if (staggered >> axis & 1)
            info.offset[axis] = 1;
    }
    return info;
}

int curlew_field_count(const CurlewSimulation *simulation)
{
    return simulation->fields;
}

CurlewFieldInfo curlew_field_info(const CurlewSimulation *simulation, int index)
{
    return index >= 0 && index < simulation->fields
               ? describe(simulation, &simulation->field[index])
               : (CurlewFieldInfo){0};
}

/* The field in a word of PinnCell32, or -1. */
static int field_in(const Model *model, CurlewWord word)
{
    for (int field = 0; model->pinn_cells && field < model->field_count; field++)
        if (model->fields[field].word == word && word != CURLEW_NO_WORD)
            return field;
    return -1;
}

const char *curlew_field_name(const CurlewSimulation *simulation, CurlewWord word)
{
    const Model *model = simulation->config->model;
    const int field = field_in(model, word);
    return field < 0 ? NULL : model->fields[field].name;
}

double curlew_field_offset(const CurlewSimulation *simulation, CurlewWord word)
{
    const int field = field_in(simulation->config->model, word);
    return field >= 0 && lies_on_nodes(simulation->config, field) ? 0 : 0.5;
}

/* ---- Sharing ---- */

static void *share_host_cells(CurlewSimulation *simulation)
{
    if (simulation->run)
        steered_share_cells(simulation->run);
    return simulation->shard.cells;
}

static Status share_device_cells(CurlewSimulation *simulation, Error *error)
{
    if (simulation->device_view.cells)
        return STATUS_OK;
    if (!simulation->run)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the simulation has been finished, so it has no cells on a GPU");
    return steered_share_device_cells(simulation->run, &simulation->device_view, error);
}

PinnCell32 *curlew_cells(CurlewSimulation *simulation)
{
    return simulation->config->model->pinn_cells ? share_host_cells(simulation) : NULL;
}

CurlewStatus curlew_device_cells(CurlewSimulation *simulation, PinnCell32 **cells, int *device,
                                 CurlewError *error)
{
    const Model *model = simulation->config->model;
    Error cause = {0};
    const Status status =
        model->pinn_cells
            ? share_device_cells(simulation, &cause)
            : FAIL(&cause, STATUS_BAD_INPUT,
                   "%s in %s precision has no PinnCell32; ask for a field by name, with "
                   "curlew_device_field",
                   model->name, model->wide ? "double" : "single");
    *cells = status == STATUS_OK ? simulation->device_view.cells : NULL;
    *device = simulation->device_view.device;
    return simulation_outcome(status, &cause, error);
}

static Status find_field(const CurlewSimulation *simulation, const char *name,
                         const ListedField **found, Error *error)
{
    NameList names = {0};
    for (*found = simulation->field; *found < simulation->field + simulation->fields; ++*found) {
        if (name && strcmp(name, (*found)->name) == 0)
            return STATUS_OK;
        name_list_add(&names, (*found)->name);
    }
    return FAIL(error, STATUS_BAD_INPUT, "%s has no field '%.80s'; it has %s",
                simulation->config->model->name, name ? name : "", names.text);
}

/* A GPU's copy of the cells has the host's layout. */
static Status open_view(CurlewSimulation *simulation, const char *name, bool on_device,
                        CurlewView *view, Error *error)
{
    *view = (CurlewView){.device = -1};
    const ListedField *field;
    TRY(find_field(simulation, name, &field, error));
    Shard shard = simulation->shard;
    if (on_device) {
        TRY(share_device_cells(simulation, error));
        view->device = simulation->device_view.device;
    }
    shard.cells = on_device ? simulation->device_view.cells : share_host_cells(simulation);
    view->data = shard_value(&shard, field->value, 0);
    view->stride[0] = shard_value_stride(&shard, field->value);
    for (int axis = 1; axis < 3; axis++)
        view->stride[axis] = view->stride[axis - 1] * box_length(shard.box, axis - 1);
    view->field = describe(simulation, field);
    return STATUS_OK;
}

CurlewStatus curlew_field(CurlewSimulation *simulation, const char *name, CurlewView *view,
                          CurlewError *error)
{
    Error cause = {0};
    return simulation_outcome(open_view(simulation, name, false, view, &cause), &cause, error);
}

CurlewStatus curlew_device_field(CurlewSimulation *simulation, const char *name, CurlewView *view,
                                 CurlewError *error)
{
    Error cause = {0};
    return simulation_outcome(open_view(simulation, name, true, view, &cause), &cause, error);
}
