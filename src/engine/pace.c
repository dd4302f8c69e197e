/* The workers' vote on when to commit, checkpoint and stop. */
#include "src/engine/pace.h"

static const double VOTE_SECONDS = 1;

/* How long the disk gets to take a large checkpoint in, while the run goes on. */
static const double WRITE_BEHIND_SECONDS = 5;

/* A relaunch from memory cannot tell how old the last checkpoint is, and faults come in bursts. So
 * its first checkpoint by the clock is due within a minute. */
Pace pace_of(Epoch *epoch)
{
    const Job *job = epoch->job;
    const double head_start =
        job->options->launch > 0 ? fmax(0, job->config->checkpoint.minutes - 1) : 0;
    return (Pace){epoch, .checkpointed_at = job->began - 60 * head_start};
}

void pace_begin_epoch(Pace *pace)
{
    pace->stride = (int64_t)fmin(1e9, fmax(1, 1 / pace->epoch->decomposition.step_seconds));
}

static void merge_votes(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    Vote *all = into;
    const Vote *one = from;
    *all = (Vote){fmax(all->step_seconds, one->step_seconds), all->commit || one->commit,
                  all->checkpoint || one->checkpoint, all->stop || one->stop,
                  all->finish_checkpoint || one->finish_checkpoint};
}

/* Mirrors travel during the steps, where their cost cannot be timed, so it is estimated. */
static double commit_cost(const Pace *pace)
{
    const Epoch *epoch = pace->epoch;
    const bool mirrored = epoch->job->control && epoch->team.size > 1;
    const double cells = (double)box_count(epoch->stepper.arrays.patch.box);
    return pace->commit_seconds + epoch->flush_seconds +
           (mirrored ? cost_mirror_seconds(epoch->config, cells) : 0);
}

Status pace_vote(Pace *pace, double step_seconds, Vote *vote, Error *error)
{
    Epoch *epoch = pace->epoch;
    const Config *config = epoch->config;
    const JobOptions *options = epoch->job->options;
    TIMED_AS(&epoch->job->timers, SPENT_HALO_WAIT);
    const double now = cpu_seconds();
    const double minutes = config->checkpoint.minutes, budget = config->time.wall_minutes;
    *vote = (Vote){step_seconds};
    vote->commit = now - pace->stepping_since >= cost_commit_interval(config, commit_cost(pace));
    if (!options->no_folder) {
        vote->checkpoint = minutes > 0 && now - pace->checkpointed_at >= 60 * minutes;
        vote->stop = (options->stop && *options->stop) ||
                     (budget > 0 && now - epoch->job->began >= 60 * budget);
    }
    vote->finish_checkpoint = now - pace->checkpointed_at >= WRITE_BEHIND_SECONDS;
    TRY(team_reduce(&epoch->team, vote, sizeof *vote, merge_votes, error));

    /* A vote cuts a time block short, so on a slow grid it waits up to 10 s for a whole one. */
    const double per_second = 1 / fmax(vote->step_seconds, 1e-9);
    const double block = fmin(epoch->decomposition.steps_per_time_block, 10 * per_second);
    const double given = config->parallel.commit_seconds;
    const double period = given > 0 ? fmin(given, VOTE_SECONDS) : VOTE_SECONDS;
    pace->stride = (int64_t)fmax(1, fmax(period * per_second, block));
    return STATUS_OK;
}
