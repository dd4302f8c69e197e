/* Follows values through the stages of a user's plan, to find those that the engine cannot keep.
 *
 * Only slots that are stored in a word of the cell survive a checkpoint or a recovery, and how
 * often the observe stages run depends on output and on the wall clock. A plan whose results depend
 * on either is refused. If the read at fault is only declared, and was not seen, there is a
 * warning. */
#include "src/config/footprint.h"
#include "src/config/reader.h"

/* The slots that are read before they are written. */
typedef struct Needs {
    Slots step;
    Slots observe; /* by the observe stages, the measure, snapshots and probes */
} Needs;

static Needs needs_of(const Config *config, const Footprint *seen)
{
    const Plan *plan = &config->plan;
    Slots shown = seen ? seen->measure : plan->measure.reads;
    for (int field = 0; field < config->model->field_count; field++)
        shown |= slots_of(plan->slot[field].shown);
    return (Needs){stages_read_first(&plan->step, seen ? seen->step : NULL),
                   stages_read_first(&plan->observe, seen ? seen->observe : NULL) |
                       (shown & ~plan->observe.writes)};
}

static Slots unstored(const Plan *plan)
{
    Slots set = NO_SLOTS;
    for (int slot = 0; slot < plan->slots; slot++)
        set |= slots_if(!plan->slot[slot].stored, slot);
    return set;
}

/* Names the first of `slots`. */
static Path slot_name(const Config *config, Slots slots)
{
    const int slot = slots_first(slots);
    if (slot < config->model->field_count)
        return path_of("field '%s'", config->model->fields[slot].name);
    const char *name = config->plan.slot[slot].name;
    return name ? path_of("temporary '%s'", name) : path_of("slot %d", slot);
}

static Status check_needs(const Config *config, Needs needs, Error *error)
{
    const Plan *plan = &config->plan;
    const Slots started = plan->start.writes, stepped = plan->step.writes,
                observed = plan->observe.writes;
    const Slots unscheduled = observed & (needs.step | (needs.observe & ~stepped));
    const Slots lost = unstored(plan) &
                       ((needs.step & (started | stepped)) | (needs.observe & started & ~stepped));
    if (slots_any(unscheduled) && config->model->interface > 1)
        return FAIL(error, STATUS_BAD_INPUT,
                    "what a kernel for CURLEW_BEFORE_OUTPUT puts in %s is read later, so results "
                    "would depend on how often there is output; put it in the step",
                    slot_name(config, unscheduled).text);
    if (slots_any(unscheduled))
        return FAIL(error, STATUS_BAD_INPUT,
                    "what plan->observe writes to %s is read later, so results would depend on how "
                    "often the run is observed; write it in plan->step",
                    slot_name(config, unscheduled).text);
    if (slots_any(lost))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s carries values from step to step, but has no word of the cell, so a resume "
                    "or a recovery would lose them; give it one of the six f32 words",
                    slot_name(config, lost).text);
    return STATUS_OK;
}

static bool has_a_wall(const Setup *setup)
{
    bool found = false;
    for (int axis = 0; axis < setup->grid.dims; axis++)
        found |= setup->boundary[0][axis][0].kind != CURLEW_PERIODIC;
    return found;
}

/* Warns of plans that are right in most runs, or for most boundary conditions, but not all. */
static void warn_of_losses(const Reader *reader, const DeckNode *node, Needs needs)
{
    const Config *config = reader->config;
    const Plan *plan = &config->plan;
    const Slots stepped = plan->step.writes;
    const Slots transient = needs.observe & stepped & unstored(plan);
    Slots walled = needs.step & stepped;
    for (int slot = 0; slot < plan->slots; slot++)
        walled &= ~slots_if(!plan->slot[slot].staggered, slot);
    if (slots_any(transient))
        reader_warn(reader, node,
                    "%s is shown or measured, but has no word of the cell, so it is wrong at the "
                    "step where a run resumes or recovers; write it in plan->observe",
                    slot_name(config, transient).text);
    if (slots_any(walled) && has_a_wall(&config->setup))
        reader_warn(reader, node,
                    "%s is on_faces, and no cell holds its values on the low walls; unless they "
                    "stay 0, results depend on output, resumes and recoveries",
                    slot_name(config, walled).text);
}

static void warn_of_unloaded_inputs(const Reader *reader, const DeckNode *section)
{
    const Config *config = reader->config;
    const CurlewParameter *parameters = config->model->parameters;
    uint64_t loaded = 0;
    for (int slot = 0; slot < config->plan.slots; slot++)
        if (config->plan.slot[slot].parameter >= 0)
            loaded |= (uint64_t)1 << config->plan.slot[slot].parameter;
    for (int index = 0; parameters[index].name; index++)
        if (config->setup.value[index].varies && !(loaded >> index & 1) &&
            parameters[index].type != CURLEW_SIGNAL && given_entry(section, parameters[index].name))
            reader_warn(reader, given_entry(section, parameters[index].name),
                        "it varies, but the model does not %s, and so takes it as 0",
                        config->model->interface == 1 ? "load it with curlew_add_input"
                                                      : "read it as a CURLEW_INPUT");
}

Status check_dataflow(const Reader *reader)
{
    Config *config = reader->config;
    const DeckNode *section = deck_child(deck_root(reader->given), "model");
    warn_of_unloaded_inputs(reader, section);
    if (config->model->interface > 1) /* its stages bind just what they read */
        return check_needs(config, needs_of(config, NULL), reader->error);
    Footprint seen;
    TRY(footprint_measure(&config->setup, &config->plan, &seen, reader->error));
    TRY(check_needs(config, needs_of(config, &seen), reader->error));
    Error cause;
    if (check_needs(config, needs_of(config, NULL), &cause) != STATUS_OK)
        reader_warn(reader, section, "if the kernels read every port that is bound, then %s",
                    cause.message);
    warn_of_losses(reader, section, needs_of(config, &seen));
    return STATUS_OK;
}
