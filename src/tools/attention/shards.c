/* Sharded attention. Each worker owns a range of positions, and reads it twice per batch entry:
 *
 * 1. It absorbs its keys and values into an empty state.
 * 2. The states are combined. Each worker gets the sum of all or, if attention is causal, of those
 *    before its own. Only states are sent, so messages do not grow with the sequence.
 * 3. It reads that state with its queries or, if causal, goes on from it.
 *
 * Workers agree on failures before each exchange, so none waits for one that has exited. */
#include "src/tools/attention/shards.h"

#include "kernels/base/box.h"
#include "kernels/base/cpu.h"
#include "src/tools/attention/loader.h"
#include "src/tools/attention/sink.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

typedef struct Worker {
    const Attend *attend;
    Team *team;
    Operators operators;
    Source source;
    Sink sink;
    CurlewWave *wave;
} Worker;

static Status open_worker(Worker *self, Error *error)
{
    const Attend *attend = self->attend;
    TRY(operators_load(&self->operators, error));
    TRY(source_open(attend->in, &self->source, error));
    TRY(sink_check(attend->in, attend->out, error));
    const CurlewWaveOptions options = {.batch = 1,
                                       .heads = self->source.heads,
                                       .dim = self->source.dim,
                                       .value_dim = self->source.value_dim,
                                       .features = attend->features,
                                       .rope_base = attend->rope ? CURLEW_WAVE_ROPE_BASE : 0};
    CurlewWaveError cause;
    const int status = self->operators.create(&options, &self->wave, &cause);
    return status ? FAIL(error, (Status)status, "%s: %s", attend->in, cause.message) : STATUS_OK;
}

static void close_worker(Worker *self)
{
    if (self->wave)
        self->operators.destroy(self->wave);
    source_close(&self->source);
}

Status shards_check(const Attend *attend, Error *error)
{
    AUTO(close_worker) Worker self = {.attend = attend};
    return open_worker(&self, error);
}

static int64_t first_of(const Worker *self, int shard)
{
    return self->source.positions * shard / self->team->size;
}

static Status stream(Worker *self, int64_t entry, Pass *pass, Error *error)
{
    BlockRequest request = {.entry = entry,
                            .first = first_of(self, self->team->shard),
                            .queries = pass != self->operators.absorb,
                            .keys_and_values = pass != self->operators.read};
    const int64_t last = first_of(self, self->team->shard + 1);
    for (; request.first < last; request.first += request.count) {
        if (*self->attend->stop)
            return FAIL(error, STATUS_FAILED, "interrupted; %s was not written", self->attend->out);
        request.count = min64(self->source.block_positions, last - request.first);
        CurlewWaveBlock block;
        CurlewWaveError cause;
        TRY(source_read(&self->source, request, &block, error));
        const int status = pass(self->wave, &block, &cause);
        if (status)
            return FAIL(error, (Status)status, "%s: batch entry %" PRId64 ": %s", self->attend->in,
                        entry, cause.message);
        if (request.queries)
            TRY(sink_write(&self->sink, &self->source, entry, &block, error));
    }
    return STATUS_OK;
}

static void empty_state(Worker *self)
{
    size_t count = 0;
    double *sums = self->operators.sums(self->wave, &count);
    memset(sums, 0, count * sizeof *sums);
}

static void combine_states(Worker *self)
{
    enum { PIECE = 1 << 20 };
    size_t count = 0;
    double *sums = self->operators.sums(self->wave, &count);
    for (size_t at = 0; at < count && self->team->size > 1; at += PIECE) {
        const int piece = (int)min64(PIECE, (int64_t)(count - at));
        if (self->attend->causal)
            MPI_Exscan(MPI_IN_PLACE, sums + at, piece, MPI_DOUBLE, MPI_SUM, self->team->comm);
        else
            MPI_Allreduce(MPI_IN_PLACE, sums + at, piece, MPI_DOUBLE, MPI_SUM, self->team->comm);
    }
    if (self->attend->causal && self->team->shard == 0)
        empty_state(self);
}

static Status attend_entry(Worker *self, int64_t entry, Error *error)
{
    const Operators *operators = &self->operators;
    const bool causal = self->attend->causal;
    const bool needed = !causal || self->team->shard < self->team->size - 1;
    empty_state(self);
    const Status absorbed = needed ? stream(self, entry, operators->absorb, error) : STATUS_OK;
    TRY(team_agree(self->team, absorbed, error));
    combine_states(self);
    const Status written = stream(self, entry, causal ? operators->causal : operators->read, error);
    return team_agree(self->team, written, error);
}

static Status write_output(Worker *self, const char *how, Error *error)
{
    Team *team = self->team;
    Sink *sink = &self->sink;
    const bool is_leader = team->shard == 0;
    TRY(team_agree(team, is_leader ? sink_create(sink, &self->source, how, error) : STATUS_OK,
                   error));
    TRY(team_broadcast(team, &sink->offset, sizeof sink->offset, error));
    Status status = team_agree(team, sink_open(sink, error), error);
    for (int64_t entry = 0; status == STATUS_OK && entry < self->source.batch; entry++)
        status = attend_entry(self, entry, error);
    TRY(team_agree(team, sink_close(sink, status, error), error));
    status = is_leader ? file_rename(sink->partial.text, self->attend->out, error) : STATUS_OK;
    return team_agree(team, status, error);
}

static Status reserve_and_write(Worker *self, const char *how, Error *error)
{
    const bool is_leader = self->team->shard == 0;
    int reservation = -1;
    TRY(team_agree(self->team,
                   is_leader ? file_reserve(self->attend->out, &reservation, error) : STATUS_OK,
                   error));
    const Status status = write_output(self, how, error);
    if (is_leader && status != STATUS_OK)
        unlink(self->sink.partial.text);
    if (is_leader)
        close(reservation);
    return status;
}

Status shards_attend(const Attend *attend, Team *team, const Reporter *reporter, Error *error)
{
    const double began = cpu_seconds();
    AUTO(close_worker) Worker self = {.attend = attend, .team = team, .sink = sink_of(attend->out)};
    char how[32];
    snprintf(how, sizeof how, "%s%s%s",
             attend->features == CURLEW_FEATURES_WAVE ? "wave" : "taylor",
             attend->causal ? ", causal" : "", attend->rope ? ", rope" : "");
    TRY(team_agree(team, open_worker(&self, error), error));
    TRY(reserve_and_write(&self, how, error));
    const Source *source = &self.source;
    if (team->shard == 0)
        report(reporter, TONE_NOTE,
               "wrote %s: /out [%" PRId64 "][%" PRId64 "][%" PRId64 "][%" PRId64
               "] (%s) in %.2f s on %d worker%s",
               attend->out, source->batch, source->query_heads, source->positions,
               source->value_dim, how, cpu_seconds() - began, team->size,
               team->size == 1 ? "" : "s");
    return STATUS_OK;
}
