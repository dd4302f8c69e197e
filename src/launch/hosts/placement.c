/* Spreads a launch's ranks over the hosts, and writes that down for mpirun. */
#include "src/launch/hosts/placement.h"

#include "io/base/file.h"
#include "kernels/base/box.h"

/* Each mirror can be on another host if none has more workers than this. */
static int most_workers_of_a_host(int workers, bool mirrored)
{
    return mirrored ? (int)max64(1, workers / 2) : workers;
}

/* Fills the hosts in order, each up to its slots or to `most`. Returns how many ranks are left. */
static int fill(Hosts *hosts, int ranks, int most, bool only_spare)
{
    for (Host *host = hosts->host; host < hosts->host + hosts->count; host++) {
        if (host->lost || (only_spare && host->ranks > 0))
            continue;
        const int more = (int)max64(0, min64(ranks, min64(host->slots, most) - host->ranks));
        host->ranks += more;
        ranks -= more;
    }
    return ranks;
}

void placement_choose(Hosts *hosts, int ranks, int workers, bool mirrored)
{
    int placed = 0;
    for (Host *host = hosts->host; host < hosts->host + hosts->count; host++)
        placed += host->ranks = host->lost ? 0 : host->ranks;
    if (placed == 0)
        placed = workers - fill(hosts, workers, most_workers_of_a_host(workers, mirrored), false);
    else
        placed = ranks - fill(hosts, ranks - placed, ranks, true);
    int left = fill(hosts, ranks - placed, ranks, false);
    for (int index = 0; left > 0; index = (index + 1) % hosts->count)
        if (!hosts->host[index].lost) {
            hosts->host[index].ranks++;
            left--;
        }
}

Status placement_write(const Hosts *hosts, int workers, bool mirrored, const char *path,
                       Error *error)
{
    AUTO_FREE int *written = allocate((size_t)hosts->count, sizeof *written, error);
    if (!written)
        return error->status;
    Draft draft;
    TRY(draft_open(&draft, path, error));
    /* Workers up to each host's fair share, workers up to its slots, and all the rest. */
    const int most[] = {most_workers_of_a_host(workers, mirrored), workers};
    for (int pass = 0, rank = 0; pass < 3; pass++)
        for (int index = 0; index < hosts->count; index++) {
            const Host *host = &hosts->host[index];
            const int64_t limit = pass < 2 ? min64(most[pass], host->slots) : host->ranks;
            for (; written[index] < min64(limit, host->ranks) && (pass == 2 || rank < workers);
                 written[index]++, rank++)
                fprintf(draft.stream, "%s\n", host->name);
        }
    return draft_publish(&draft, false, error);
}
