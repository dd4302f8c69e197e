/* Pairs shards with partners: a fresh assignment, then swaps that restore the mirrors in place,
 * then swaps that move mirrors off their shard's host. A swap leaves every worker with one mirror.
 */
#include "mpi/recovery/partners.h"

#include <stdbool.h>
#include <stdlib.h>

typedef struct HostedShard {
    int host, shard;
} HostedShard;

typedef struct Pairing {
    int count;
    const Placement *placement;
    int *partner;
    int *mirror;         /* the inverse of `partner` */
    HostedShard *sorted; /* by host */
    int *mates;          /* the shards, those that lose least by a swap first */
} Pairing;

static int by_host(const void *left, const void *right)
{
    const HostedShard *a = left, *b = right;
    return a->host != b->host ? a->host - b->host : a->shard - b->shard;
}

static void pair(Pairing *pairing, int shard, int partner)
{
    pairing->partner[shard] = partner;
    pairing->mirror[partner] = shard;
}

static void swap_partners(Pairing *pairing, int a, int b)
{
    const int partner = pairing->partner[a];
    pair(pairing, a, pairing->partner[b]);
    pair(pairing, b, partner);
}

/* How many of a shard's two copies are on `host`. */
static int copies_on(const Pairing *pairing, int shard, int host)
{
    return (pairing->placement[shard].host == host) +
           (pairing->placement[pairing->partner[shard]].host == host);
}

typedef enum Standing { TO_SEND, HELD_ON_HOST, HELD_OFF_HOST, STANDINGS } Standing;

static Standing standing_of(const Pairing *pairing, int shard)
{
    const int partner = pairing->partner[shard];
    if (partner == shard || pairing->placement[partner].mirror != shard)
        return TO_SEND;
    return copies_on(pairing, shard, pairing->placement[shard].host) == 2 ? HELD_ON_HOST
                                                                          : HELD_OFF_HOST;
}

/* The partner is as many places on as the fullest host has workers. So a host's mirrors go to few
 * other hosts, and the loss of two hosts seldom takes both copies of a shard. */
static void pair_afresh(Pairing *pairing)
{
    const int count = pairing->count;
    HostedShard *sorted = pairing->sorted;
    for (int shard = 0; shard < count; shard++)
        sorted[shard] = (HostedShard){pairing->placement[shard].host, shard};
    qsort(sorted, (size_t)count, sizeof *sorted, by_host);
    int fullest = 1;
    for (int i = 1, run = 1; i < count; i++) {
        run = sorted[i].host == sorted[i - 1].host ? run + 1 : 1;
        fullest = run > fullest ? run : fullest;
    }
    const int shift = fullest == count ? 1 : fullest;
    for (int i = 0; i < count; i++)
        pair(pairing, sorted[i].shard, sorted[(i + shift) % count].shard);
}

static void restore_held(Pairing *pairing)
{
    for (int holder = 0; holder < pairing->count; holder++) {
        const int shard = pairing->placement[holder].mirror;
        if (shard >= 0 && shard != holder && standing_of(pairing, shard) != HELD_OFF_HOST)
            swap_partners(pairing, shard, pairing->mirror[holder]);
    }
}

static void list_mates(Pairing *pairing)
{
    int listed = 0;
    for (Standing standing = TO_SEND; standing < STANDINGS; standing++)
        for (int shard = 0; shard < pairing->count; shard++)
            if (standing_of(pairing, shard) == standing)
                pairing->mates[listed++] = shard;
}

/* A shard with both copies on one host swaps with one that has neither there, which mends it and
 * spoils nothing. There is such a mate unless the host has over half of the workers. The search
 * passes only shards with a copy on that host, so all searches together take linear time. */
static void move_off_host(Pairing *pairing)
{
    for (int i = 0, next = 0; i < pairing->count; i++) {
        const HostedShard at = pairing->sorted[i];
        next = i > 0 && at.host == pairing->sorted[i - 1].host ? next : 0;
        if (copies_on(pairing, at.shard, at.host) < 2)
            continue;
        while (next < pairing->count && copies_on(pairing, pairing->mates[next], at.host) > 0)
            next++;
        if (next < pairing->count)
            swap_partners(pairing, at.shard, pairing->mates[next]);
    }
}

/* On a host with over half of the workers, a shard may be left as its own partner. */
static void move_off_worker(Pairing *pairing)
{
    for (int shard = 0; shard < pairing->count && pairing->count > 1; shard++)
        if (pairing->partner[shard] == shard)
            swap_partners(pairing, shard, pairing->mates[pairing->mates[0] == shard]);
}

Status partners_choose(int workers, const Placement *placement, int *partner, Error *error)
{
    AUTO_FREE int *mirror = allocate((size_t)workers, sizeof *mirror, error);
    AUTO_FREE HostedShard *sorted = allocate((size_t)workers, sizeof *sorted, error);
    AUTO_FREE int *mates = allocate((size_t)workers, sizeof *mates, error);
    if (!mirror || !sorted || !mates)
        return error->status;
    Pairing pairing = {workers, placement, .mirror = mirror, sorted, mates};
    pairing.partner = partner;
    pair_afresh(&pairing);
    restore_held(&pairing);
    list_mates(&pairing);
    move_off_host(&pairing);
    move_off_worker(&pairing);
    return STATUS_OK;
}
