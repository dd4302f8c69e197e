/* Finds the time of each signal and boundary value in a time block, and has it evaluated. */
#include "src/engine/varying.h"

#include "src/engine/schedule.h"

/* The time at a fraction of the step that starts `round` steps after the clock, or one before it.
 */
static double time_in(const Rounds *rounds, int64_t round, double fraction)
{
    const Clock *clock = rounds->clock;
    if (clock->step + round < clock->dt_step)
        return fmax(0, clock->dt_time + (fraction - 1) * clock->previous_dt);
    if (round > 0 && rounds->dt != clock->dt) { /* the end of a side step or a trial step */
        const Clock side = {.dt = rounds->dt, .dt_time = clock_time_at(clock, clock->step)};
        return clock_time_at(&side, round);
    }
    return clock_time_at(clock, clock->step + round) +
           fraction * (round < 0 ? clock->dt : rounds->dt);
}

/* The time of what a slot holds once `done` stages of steps have run. */
static double time_of_slot(const Inputs *inputs, const Rounds *rounds, int slot, int64_t done)
{
    const Stages *step = rounds->list;
    const Slot *declared = &inputs->config->plan.slot[slot];
    if (declared->parameter >= 0 && !slots_have(step->writes, slot))
        return inputs->of[slot].time;
    if (!slots_have(step->writes, slot))
        return rounds->clock->time;
    int64_t writer = done + step->count - 1; /* counted from the step before the clock */
    while (!slots_have(step->stage[writer % step->count].writes, slot))
        writer--;
    const int64_t round = writer / step->count - 1;
    if (declared->twin != slot)
        return time_in(rounds, round + (declared->twin > slot), 0);
    for (int64_t s = writer % step->count + 1; s < step->count; s++) {
        const Stage *reader = &step->stage[s];
        if (slots_have(declared->staggered ? reader->reads : reader->reads_nearby, slot))
            return time_in(rounds, round, reader->at);
        if (slots_have(reader->writes, slot))
            break;
    }
    return time_in(rounds, round + 1, 0);
}

void varying_begin(Inputs *inputs, const Rounds *rounds, Error *failure)
{
    const Plan *plan = &inputs->config->plan;
    WallTables *tables = &inputs->tables;
    /* A mean is not committed, so a kernel that uses one too early must not get a plausible one. */
    for (int s = 0; plan->has_means && s < rounds->list->count; s++)
        if (rounds->list->stage[s].is_mean)
            signals_set_mean(&inputs->signals, &rounds->list->stage[s], NAN);
    if (rounds->steps)
        wall_tables_forget(tables);
    else
        inputs_set_time(inputs, rounds->clock->time, failure);
    for (int slot = 0; slot < plan->slots; slot++) {
        if (!slots_have(tables->timed, slot) || !plan->slot[slot].stored)
            continue;
        if (rounds->steps)
            wall_tables_set(tables, slot, time_of_slot(inputs, rounds, slot, 0), failure);
        inputs->backend->ops->fill_ghosts(inputs->backend, slot, inputs->box);
    }
}

/* Gives a pass, which is stage number `at` from the clock, the conditions of what it writes. */
static void prepare_walls(Inputs *inputs, const Rounds *rounds, int64_t at, Pass *pass,
                          const Conditions **conditions, Error *failure)
{
    WallTables *tables = &inputs->tables;
    pass->conditions = conditions;
    for (int i = 0; i < pass->stage->outputs; i++) {
        const int slot = pass->stage->out[i].slot;
        conditions[i] =
            rounds->steps && slots_have(tables->timed, slot)
                ? wall_tables_at(tables, slot, time_of_slot(inputs, rounds, slot, at + 1), failure)
                : tables->walls.now[slot];
    }
}

/* The halos need the conditions of what they bring. */
static void prepare_halos(Inputs *inputs, const Rounds *rounds, int64_t at, TimeBlock *time_block,
                          Error *failure)
{
    wall_tables_forget(&inputs->tables);
    for (int slot = 0; slot < inputs->config->plan.slots; slot++) {
        if (slots_have(inputs->signals.uniform, slot)) {
            time_block->halo[slot] = 0;
            inputs->of[slot].loaded = false;
        }
        if (slots_have(inputs->tables.timed, slot) && time_block->halo[slot] > 0)
            wall_tables_set(&inputs->tables, slot, time_of_slot(inputs, rounds, slot, at), failure);
    }
}

void varying_prepare(Inputs *inputs, const Rounds *rounds, int64_t at, TimeBlock *time_block,
                     Error *failure)
{
    const bool steps = rounds->steps, walls = slots_any(inputs->tables.walls.slots);
    if (!walls && !inputs->signals.values)
        return;
    if (steps)
        prepare_halos(inputs, rounds, at, time_block, failure);
    for (int p = 0; p < time_block->count; p++) {
        Pass *pass = &time_block->pass[p];
        if (walls)
            prepare_walls(inputs, rounds, at + p, pass, inputs->tables.by_pass[p], failure);
        if (inputs->signals.values && steps)
            pass->signals = signals_for_pass(
                &inputs->signals, p, pass->stage,
                time_in(rounds, (at + p) / rounds->list->count, pass->stage->at), failure);
        else
            pass->signals = inputs->backend->arrays->signals;
    }
}

const void *varying_prepare_solve(Inputs *inputs, const Rounds *rounds, int64_t at, Error *failure)
{
    const FieldArrays *arrays = inputs->backend->arrays;
    const Stage *stage = &rounds->list->stage[at % rounds->list->count];
    const SignalValues *signals = arrays->signals;
    if (rounds->steps) {
        const double time = time_in(rounds, at / rounds->list->count, stage->at);
        wall_tables_forget(&inputs->tables);
        wall_tables_set(&inputs->tables, stage->out[0].slot, time, failure);
        for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++)
            if (in->reach > 0)
                wall_tables_set(&inputs->tables, in->slot, time, failure);
        if (inputs->signals.values)
            signals = signals_for_pass(&inputs->signals, 0, stage, time, failure);
    }
    return signals ? (const void *)&signals->constants : &arrays->plan->constants;
}
