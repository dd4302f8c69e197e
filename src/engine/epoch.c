/* Builds and destroys what a rank needs for one epoch. */
#include "src/engine/epoch.h"

Epoch epoch_of(Job *job, Hooks hooks)
{
    return (Epoch){job, job->config, hooks};
}

void epoch_leave(Epoch *epoch)
{
    output_close(&epoch->output);
    averages_close(&epoch->averager);
    formulas_close(epoch->formulas);
    stepper_destroy(&epoch->stepper);
    lookahead_close(&epoch->lookahead);
    team_destroy(&epoch->team);
    team_destroy(&epoch->all);
    *epoch = epoch_of(epoch->job, epoch->hooks);
}

Status epoch_enter(Epoch *epoch, Error *error)
{
    Job *job = epoch->job;
    const Roster *roster = job->roster;
    epoch_leave(epoch);
    job->owns_folder = roster->resumed_epoch > 0;
    epoch->all = team_for_epoch(job->options->comm, roster->epoch, job->options->heartbeat,
                                job->control ? control_interrupted : NULL, job->control);
    epoch->team = team_subset(&epoch->all, roster->workers, roster_tables(roster).route);
    if (epoch_leads(epoch))
        epoch->reporter = job->options->reporter;
    epoch->output =
        output_of(job->config, &epoch->team, &epoch->decomposition.layout, &epoch->reporter,
                  job->options->token, epoch->hooks.fault, epoch->hooks.context);
    return cost_choose(job->config, roster->workers, job->control != NULL, &epoch->decomposition,
                       error);
}

Status epoch_enter_as_shadow(Epoch *epoch, const int *route, Error *error)
{
    TRY(epoch_enter(epoch, error));
    epoch->team = team_subset(&epoch->all, epoch->team.size, route);
    epoch->reporter = (Reporter){0};
    epoch->is_shadow = true;
    return STATUS_OK;
}

Status epoch_create_stepper(Epoch *epoch, Error *error)
{
    TRY(stepper_create(&epoch->stepper, epoch->config, &epoch->team, &epoch->decomposition,
                       &epoch->job->timers, epoch->hooks, error));
    TRY(team_agree(&epoch->team, formulas_open(&epoch->stepper, &epoch->formulas, error), error));
    const Status status = averages_open(&epoch->averager, &epoch->stepper, epoch->formulas,
                                        &epoch->decomposition.layout, error);
    TRY(team_agree(&epoch->team, status, error));
    return team_agree(&epoch->team, lookahead_open(&epoch->lookahead, epoch->config, error), error);
}

bool epoch_check_out(Epoch *epoch, const Shard *shard)
{
    const bool intact = averages_check_out(&epoch->averager, shard);
    return stepper_check_out(&epoch->stepper, shard) && intact;
}

const Reporter *epoch_once(Epoch *epoch, Notice notice)
{
    static const Reporter silent;
    const bool given = epoch->job->notices >> notice & 1;
    epoch->job->notices |= 1U << notice;
    return given ? &silent : &epoch->reporter;
}
