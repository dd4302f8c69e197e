/* Repeats stretches in a shadow of the run, compares the outcomes, and settles disagreements. */
#include "src/engine/audit.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    ALERT_STRETCHES = 16, /* that are all audited after a disagreement */
    MOST_RERUNS = 24,     /* of one stretch in one epoch */
    MOST_STANDOFFS = 4    /* in a row; each retires a rank that may be sound */
};

typedef enum SideName { WORKERS, PARTNERS, SIDES } SideName;

/* The last run of the stretch on one side. */
typedef struct Side {
    Run *run;
    uint64_t outcome;  /* a hash of all that it leaves; the same on all ranks */
    uint64_t checksum; /* that a commit would give this rank's cells, plus that of its sums */
    Trail *trail;
} Side;

typedef struct Audit {
    Run shadow;
    bool mirrored;
    Side side[SIDES];
    Trail trails[SIDES + 1], *earlier; /* the trail that the last run has replaced */
    int route[];                       /* of the shadow: shard -> rank */
} Audit;

/* ---- The shadow ---- */

static void on_phase(void *audit, DrillPhase phase)
{
    drill_phase(&((Audit *)audit)->shadow.drills, phase);
}

static void on_progress(void *audit)
{
    run_log_progress(&((Audit *)audit)->side[WORKERS].run->log);
}

Status audit_open(Run *run, Error *error)
{
    if (run->audit || run->job.config->parallel.audit == 0)
        return STATUS_OK;
    Team *team = &run->epoch.team;
    BUSY_IN_SCOPE(team->heartbeat);
    Audit *audit = team_allocate(team, 1, sizeof *audit + (size_t)team->size * sizeof(int), error);
    if (!(run->audit = audit))
        return error->status;
    Run *shadow = &audit->shadow;
    audit->mirrored = run->job.control && team->size > 1;
    const int *partner = roster_tables(run->job.roster).partner;
    for (int shard = 0; shard < team->size; shard++)
        audit->route[shard] = team->route[audit->mirrored ? partner[shard] : shard];
    audit->side[WORKERS] = (Side){run, .trail = &audit->trails[WORKERS]};
    audit->side[PARTNERS] = (Side){shadow, .trail = &audit->trails[PARTNERS]};
    audit->earlier = &audit->trails[SIDES];

    shadow->job = run->job;
    shadow->epoch = epoch_of(&shadow->job, (Hooks){on_phase, on_progress, audit});
    shadow->drills = drills_of(&shadow->epoch, &shadow->state);
    shadow->drills.replicas = run->drills.replicas;
    shadow->drills.done = run->drills.done;
    shadow->checks = checks_of(&shadow->epoch);
    run->faults.shadow = &shadow->epoch.stepper;
    TRY(epoch_enter_as_shadow(&shadow->epoch, audit->route, error));
    TRY(epoch_create_stepper(&shadow->epoch, error));
    /* A GPU and the host solve to different bits. */
    if (shadow->epoch.stepper.solves_on_device != run->epoch.stepper.solves_on_device)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: parallel.audit: the GPU has no room for a second copy of the run",
                    run->job.config->path);
    return STATUS_OK;
}

void audit_close(Run *run)
{
    if (run->audit)
        epoch_leave(&run->audit->shadow.epoch);
    free(run->audit);
    run->audit = NULL;
    run->audited_checksum = 0;
    run->faults.shadow = NULL;
}

/* The committed cells that a side starts from. */
static const Shard *cells_of(const Audit *audit, SideName name)
{
    const ReplicaStore *replicas = &audit->side[WORKERS].run->state.replicas;
    return name == PARTNERS && audit->mirrored ? &replicas->mirror.shard : &replicas->own.shard;
}

/* ---- One run ---- */

/* The checksum that a commit would give the cells. */
static uint64_t checksum_ahead(Stepper *stepper, const Shard *cells)
{
    enum { PIECE = 8 * SHARD_CHUNK };
    Backend *backend = &stepper->backend;
    const int64_t count = box_count(cells->box);
    uint64_t sum = 0;
#pragma omp parallel for num_threads(stepper->tiler.threads) if (!backend->ops->device) reduction(+ : sum)
    for (int64_t first = 0; first < count; first += PIECE)
        for (int bank = 0; bank < cells_banks(cells->layout); bank++) {
            double values[PIECE * (BANK_BYTES / sizeof(double))];
            const BankPiece piece = {bank, first, min64(PIECE, count - first)};
            backend->ops->preview(backend, cells, piece, values);
            sum += shard_hash_piece(cells->layout, piece, values);
        }
    return sum;
}

/* What a side step shows beyond the cells: the diagnostics, and the arrays that only output has. */
static uint64_t hash_shown(Stepper *stepper, const ScanResults *results, uint64_t hash)
{
    enum { RUN = 4096 };
    const Config *config = stepper->config;
    const Box box = stepper->arrays.patch.box;
    double values[RUN];
    for (int field = 0; field < config->model->field_count; field++) {
        const int slot = config->plan.slot[field].shown;
        for (int64_t at = 0; slot != field && at < box_count(box);) {
            const Box row = box_run(box, at, RUN);
            stepper->backend.ops->read(&stepper->backend, slot, row, values);
            hash = checksum_bytes(values, (size_t)box_count(row) * plan_real_bytes(&config->plan),
                                  hash);
            at += box_count(row);
        }
    }
    for (int d = 0; d < config->model->diagnostic_count; d++) {
        values[0] = scan_diagnostic(&results->scan, config->model, &config->setup.grid, d);
        hash = checksum_bytes(values, sizeof *values, hash);
    }
    return hash;
}

static void add_hashes(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    *(uint64_t *)into += *(const uint64_t *)from;
}

static Status take_outcome(Audit *audit, SideName name, const Stretch *stretch, Error *error)
{
    Side *side = &audit->side[name];
    Epoch *epoch = &side->run->epoch;
    const CommitMeta *meta = &side->run->state.working;
    BUSY_IN_SCOPE(epoch->team.heartbeat);
    TIMED_AS(&epoch->job->timers, SPENT_VERIFY);
    side->checksum = checksum_ahead(&epoch->stepper, cells_of(audit, name)) +
                     shard_hash_sums(cells_of(audit, name), epoch->averager.sums);
    trail_add(side->trail, &side->checksum, sizeof side->checksum);
    const uint64_t parts[] = {(uint64_t)epoch->team.shard, side->checksum, epoch->samples_hash};
    const size_t values = (size_t)(meta->rows * history_columns(epoch->config));
    uint64_t hash = checksum_bytes(parts, sizeof parts, 0);
    hash = checksum_bytes(&meta->clock, sizeof meta->clock, hash);
    hash = checksum_bytes(meta->value, values * sizeof *meta->value, hash);
    side->outcome = stretch->aside ? hash_shown(&epoch->stepper, &stretch->results, hash) : hash;
    TRY(stepper_agree_on_devices(&epoch->stepper, error));
    return team_reduce(&epoch->team, &side->outcome, sizeof side->outcome, add_hashes, error);
}

static Status run_side(Audit *audit, SideName name, Stretch *stretch, bool repeats, Error *error)
{
    Side *side = &audit->side[name];
    Epoch *epoch = &side->run->epoch;
    Trail *trail = audit->earlier;
    audit->earlier = side->trail;
    side->trail = trail;
    trail->count = 0;
    epoch->samples_hash = 0;
    epoch->stepper.halo.trail = epoch->team.size > 1 ? trail : NULL;
    const Status status = (repeats ? stretch_repeat : stretch_run)(side->run, stretch, error);
    epoch->stepper.halo.trail = NULL;
    return status == STATUS_OK ? take_outcome(audit, name, stretch, error) : status;
}

static Status repeat_on_workers(Run *run, Stretch *stretch, Error *error)
{
    CommitMeta *working = &run->state.working;
    const bool checkpoint_due = working->checkpoint_due, stopping = working->stopping;
    TRY(commit_check_out(run, error));
    TRY(run_side(run->audit, WORKERS, stretch, true, error));
    working->checkpoint_due = checkpoint_due;
    working->stopping = stopping;
    return STATUS_OK;
}

static Status repeat_on_partners(Run *run, const Stretch *stretch, Error *error)
{
    Run *shadow = &run->audit->shadow;
    BUSY_IN_SCOPE(run->epoch.team.heartbeat);
    TRY(commit_await_mirror(run, error));
    const bool intact = epoch_check_out(&shadow->epoch, cells_of(run->audit, PARTNERS));
    TRY(fault_share_damage(&run->faults, !intact, error));
    shadow->state.working = run->state.committed;
    shadow->epoch.stepper.failure = (Error){0};
    AUTO(stretch_destroy) Stretch copy = *stretch;
    copy.samples = NULL;
    return run_side(run->audit, PARTNERS, &copy, true, error);
}

/* ---- Blame ---- */

/* The earliest place at which two runs' trails part, and the lowest of the shards where they do. */
typedef struct Parting {
    int64_t at;
    int shard, shards;
} Parting;

static void keep_earliest(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    Parting *all = into;
    const Parting *one = from;
    if (one->at < all->at)
        *all = *one;
    else if (one->at == all->at)
        all->shards += one->shards;
}

static Status find_parting(Team *team, const Trail *a, const Trail *b, Parting *parting,
                           Error *error)
{
    *parting = (Parting){trail_parting(a, b), team->shard, 1};
    return team_reduce(team, parting, sizeof *parting, keep_earliest, error);
}

/* A machine that errs now may have erred when nobody looked. */
static void warn_of_earlier_steps(Run *run)
{
    CommitMeta *meta = &run->state.committed;
    const int64_t unaudited = meta->clock.step - meta->audit.steps;
    if (run->job.config->parallel.audit == 1 || unaudited <= meta->audit.warned_of)
        return;
    meta->audit.warned_of = unaudited;
    char text[300];
    snprintf(text, sizeof text,
             "an audit has found silent corruption, and up to %" PRId64 " of the first %" PRId64
             " steps were not audited, so the results may hold errors; to be sure, run again with "
             "parallel.audit: 1",
             unaudited, meta->clock.step);
    run_log_event(&run->log,
                  &(Event){"warning", NULL, -1, run->state.working.clock.step, -1, text});
}

/* A side has just failed to repeat itself. `*rank` is -1 if the trails do not single one out. */
static Status blame_side(Run *run, SideName name, int *rank, Error *error)
{
    const Side *side = &run->audit->side[name];
    Team *team = &side->run->epoch.team;
    Parting parting;
    TRY(find_parting(team, side->trail, run->audit->earlier, &parting, error));
    *rank = parting.shards == 1 ? team->route[parting.shard] : -1;
    char detail[200];
    snprintf(detail, sizeof detail,
             "silent corruption: %s the steps from %" PRId64 " gave other bits when repeated",
             name == WORKERS ? "a run of" : "an audit of", run->state.committed.clock.step);
    return fault_blame_for_audit(&run->faults, *rank, false, detail, error);
}

/* Each side repeats itself, and they still disagree. */
static Status end_standoff(Run *run, Error *error)
{
    Audit *audit = run->audit;
    Team *team = &run->epoch.team;
    const int partner =
        audit->mirrored ? roster_tables(run->job.roster).partner[team->shard] : team->shard;
    team_receive(team, partner, TAG_RESTORE, audit->earlier, sizeof(Trail));
    team_send(team, audit->shadow.epoch.team.shard, TAG_RESTORE, audit->side[PARTNERS].trail,
              sizeof(Trail));
    TRY(team_wait(team, error));
    Parting parting;
    TRY(find_parting(team, audit->side[WORKERS].trail, audit->earlier, &parting, error));
    const int suspect[SIDES] = {team->route[parting.shard], audit->route[parting.shard]};
    char detail[200];
    snprintf(detail, sizeof detail,
             "a run on rank %d and its audit on rank %d keep giving different bits for the steps "
             "from %" PRId64,
             suspect[WORKERS], suspect[PARTNERS], run->state.committed.clock.step);

    /* A worker that is left alone would audit itself, and agree with its own error. Each rank hears
     * of a standby's death in its own time, so the leader's count is the one. */
    bool can_retire = run->job.control && (roster_standbys(run->job.roster) > 0 || team->size > 2);
    TRY(team_broadcast(team, &can_retire, sizeof can_retire, error));
    const int64_t turn = run->state.committed.audit.standoffs++;
    commit_restamp(run);
    if (can_retire && turn < MOST_STANDOFFS)
        return fault_blame_for_audit(&run->faults, suspect[turn % SIDES], true, detail, error);
    return FAIL(error, STATUS_FAILED,
                "%s, and no other rank can settle it. A machine is faulty, or the hosts differ in "
                "their maths libraries; run again with --resume on other machines",
                detail);
}

static Status settle(Run *run, Stretch *stretch, Error *error)
{
    const Side *side = run->audit->side;
    run->log.fault_at = cpu_seconds();
    run->state.committed.audit.alert = ALERT_STRETCHES;
    warn_of_earlier_steps(run);
    commit_restamp(run);
    int blamed[MOST_RERUNS], count = 0;
    for (int turn = 0, steady = 0; side[WORKERS].outcome != side[PARTNERS].outcome; turn++) {
        if (steady == SIDES)
            return end_standoff(run, error);
        if (turn == MOST_RERUNS)
            return FAIL(error, STATUS_FAILED,
                        "%d runs of the steps from %" PRId64 " have not agreed, and no one rank is "
                        "to blame; run again with --resume on other machines",
                        turn + SIDES, run->state.committed.clock.step);
        const SideName name = (SideName)(turn % SIDES);
        const uint64_t before = side[name].outcome;
        TRY(name == WORKERS ? repeat_on_workers(run, stretch, error)
                            : repeat_on_partners(run, stretch, error));
        steady = side[name].outcome == before ? steady + 1 : 0;
        if (steady == 0)
            TRY(blame_side(run, name, &blamed[count++], error));
    }
    for (int i = 0; i < count; i++)
        fault_settle_audit(&run->faults, blamed[i]);
    /* The two sides may have agreed on a bad value that the first run did not have. */
    return fault_judge(&run->faults, &stretch->results, error);
}

/* ---- Which stretches ---- */

static void count_stretch(Run *run, const Stretch *stretch)
{
    const int64_t steps = run->state.working.clock.step - run->state.committed.clock.step;
    AuditCounts counts = run->state.committed.audit;
    if (counts.alert > 0)
        counts.alert--;
    else
        counts.owed += (run->job.config->parallel.audit - stretch->audited) * (double)steps;
    counts.steps += stretch->audited ? steps : 0;
    counts.standoffs = 0;
    run->state.working.audit = counts;
}

static Status run_and_compare(Run *run, Stretch *stretch, Error *error)
{
    const Side *side = run->audit->side;
    TRY(run_side(run->audit, WORKERS, stretch, false, error));
    TIMED_AS(&run->job.timers, SPENT_VERIFY);
    TRY(repeat_on_partners(run, stretch, error));
    if (side[WORKERS].outcome != side[PARTNERS].outcome)
        TRY(settle(run, stretch, error));
    run->audited_checksum = stretch->aside ? 0 : side[WORKERS].checksum;
    return STATUS_OK;
}

Status audit_stretch(Run *run, Stretch *stretch, Error *error)
{
    const AuditCounts *counts = &run->state.committed.audit;
    stretch->audited = run->audit && (counts->owed >= 0 || counts->alert > 0 || stretch->ends);
    TRY((stretch->audited ? run_and_compare : stretch_run)(run, stretch, error));
    if (run->audit && !stretch->aside)
        count_stretch(run, stretch);
    return STATUS_OK;
}
