/* Moves the last committed state to the workers of a new epoch, such as a standby that replaces a
 * dead worker. */
#include "src/engine/takeover.h"

#include "mpi/recovery/redistribute.h"

#include <string.h>

Status takeover(Epoch *epoch, RunState *state, Suspicion *suspicion, bool *damaged, Error *error)
{
    const Roster *roster = epoch->job->roster;
    const int64_t version = roster->start.version;
    redistribute_release(&state->replicas);
    replicas_keep(&state->replicas, version, epoch->team.size > 0);
    if (version == 0)
        return STATUS_OK;
    const Replica *copy = replicas_find(&state->replicas, version, -1);
    if (copy)
        memcpy(&state->committed, replica_label(copy).meta, sizeof(CommitMeta));

    /* The rank that holds shard 0 has the metadata too. A new leader may not. */
    const int holder = roster_tables(roster).source[0], leader = roster_tables(roster).route[0];
    const bool receives = holder != leader && epoch->job->rank == leader;
    if (holder != leader && epoch->job->rank == holder) {
        team_send(&epoch->all, leader, TAG_RESTORE, &state->committed, sizeof(CommitMeta));
        team_send(&epoch->all, leader, TAG_RESTORE, suspicion, sizeof *suspicion);
    } else if (receives) {
        team_receive(&epoch->all, holder, TAG_RESTORE, &state->working, sizeof(CommitMeta));
        team_receive(&epoch->all, holder, TAG_RESTORE, suspicion, sizeof *suspicion);
    }
    TRY(redistribute(&state->replicas, &epoch->all, roster, &epoch->decomposition.layout,
                     &epoch->config->plan.cells, damaged, error));
    if (receives)
        state->committed = state->working;
    return STATUS_OK;
}
