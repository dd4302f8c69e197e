/* Labels connected regions. Each shard joins its own cells; then all shards learn which of those
 * pieces meet across shards or through bodies, and join them in the same way. */
#include "src/solvers/multigrid/regions.h"

#include "src/solvers/multigrid/sets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The bits of a pattern, after one for each axis whose high face conducts. */
enum { INCLUDED = 8, ANCHORED = 16 };
enum { OPEN = -1, UNKNOWN = -2 };

/* Two pieces that meet, by names that all shards share. */
typedef struct Meeting {
    double piece[2];
} Meeting;

/* Its nodes are the entries of a vector, and one more for the value 0. */
typedef struct Labelling {
    const Level *level;
    int32_t *set;
    double *name; /* of each node's piece; in the end, a root has its region here */
    Meeting *meeting;
    int64_t meetings;
} Labelling;

static void free_labelling(Labelling *l)
{
    free(l->set);
    free(l->name);
    free(l->meeting);
}

static bool note_pattern(const Regions *regions, const Medium *medium, unsigned char *pattern)
{
    const Level *level = regions->level;
    for (ptrdiff_t at = 0; at < level->count; at++) {
        int bits = INCLUDED | (regions->cells->absorption[at] != 0 ? ANCHORED : 0);
        for (int n = 0; n < level->axes; n++)
            bits |= (level->face[level->axis[n]][at] > 0) << n;
        pattern[at] = regions->cells->volume[at] > 0 ? (unsigned char)bits : 0;
    }
    for (const Contact *c = medium->contact; c < medium->contact + medium->contacts; c++)
        if (c->from == NO_BODY && c->to == NO_BODY && contact_conductance(c) > 0)
            pattern[level_at(level, c->cell)] |= ANCHORED;
    return !regions->pattern || memcmp(pattern, regions->pattern, (size_t)level->count) != 0;
}

static int32_t node_of_body(const Level *level, ptrdiff_t body)
{
    return (int32_t)(level->count + (body == GROUND ? level->bodies : body));
}

/* Bodies and the ground have negative names, the ground the lowest. */
static double name_of(const Level *level, int32_t node)
{
    return node < level->count ? ldexp(level->team->shard, 31) + node
                               : (double)(level->count - 1 - node);
}

static void join_own(Labelling *l, const unsigned char *pattern)
{
    const Level *level = l->level;
    const int32_t ground = node_of_body(level, GROUND);
    sets_start(l->set, ground + 1);
    for (int32_t at = 0; at < level->count; at++) {
        for (int n = 0; n < level->axes; n++) {
            const int32_t next = at + (int32_t)level->stride[level->axis[n]];
            if (pattern[at] >> n & 1 && pattern[next])
                sets_join(l->set, at, next);
        }
        if (pattern[at] & ANCHORED)
            sets_join(l->set, at, ground);
    }
    for (const Link *link = level->link; link < level->link + level->links; link++)
        if (link->g > 0)
            sets_join(l->set, (int32_t)link->at, node_of_body(level, link->body));
    for (const Link *link = level->bridge; link < level->bridge + level->bridges; link++)
        if (link->g > 0)
            sets_join(l->set, node_of_body(level, link->at), node_of_body(level, link->body));
    for (int32_t node = 0; node <= ground; node++)
        l->name[node] = name_of(level, sets_find(l->set, node));
    level_fill_ghosts(level, l->name);
}

static int compare_names(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int compare_meetings(const void *left, const void *right)
{
    const Meeting *a = left, *b = right;
    const int first = compare_names(a->piece, b->piece);
    return first ? first : compare_names(a->piece + 1, b->piece + 1);
}

static int64_t sort_uniquely(void *items, int64_t count, size_t size,
                             int (*compare)(const void *, const void *))
{
    char *item = items;
    size_t kept = 0;
    qsort(items, (size_t)count, size, compare);
    for (size_t at = 0; at < (size_t)count * size; at += size)
        if (kept == 0 || compare(item + kept - size, item + at) != 0) {
            memmove(item + kept, item + at, size);
            kept += size;
        }
    return (int64_t)(kept / size);
}

static void list_meetings(Labelling *l, const unsigned char *pattern)
{
    const Level *level = l->level;
    for (ptrdiff_t at = 0; at < level->count; at++)
        for (int n = 0; n < level->axes; n++) {
            const ptrdiff_t next = at + level->stride[level->axis[n]];
            if (!(pattern[at] >> n & 1) || pattern[next] || l->name[at] == l->name[next])
                continue;
            if (l->meeting)
                l->meeting[l->meetings] = (Meeting){{l->name[at], l->name[next]}};
            l->meetings++;
        }
    for (int32_t node = (int32_t)level->count; node <= level_size(level); node++, l->meetings++)
        if (l->meeting)
            l->meeting[l->meetings] = (Meeting){{l->name[node], name_of(level, node)}};
}

static int32_t place_of(const double *names, int64_t count, double name)
{
    const double *found = bsearch(&name, names, (size_t)count, sizeof name, compare_names);
    return found ? (int32_t)(found - names) : UNKNOWN;
}

/* Numbers the regions of pieces that meet, and gives each root its region, OPEN or UNKNOWN. */
static Status join_shared(Labelling *l, Regions *regions)
{
    const Level *level = l->level;
    AUTO_FREE void *all = NULL;
    size_t bytes = 0;
    l->meetings = sort_uniquely(l->meeting, l->meetings, sizeof(Meeting), compare_meetings);
    TRY(team_gather_all(level->team, l->meeting, (size_t)l->meetings * sizeof(Meeting), &all,
                        &bytes, level->fault));
    const size_t ends = bytes / sizeof(double);
    AUTO_FREE double *names = allocate(ends, sizeof *names, level->fault);
    AUTO_FREE int32_t *set = allocate(2 * ends, sizeof *set, level->fault);
    if (!names || !set)
        return level->fault->status;
    memcpy(names, all, bytes);
    const int32_t count =
        (int32_t)sort_uniquely(names, (int64_t)ends, sizeof *names, compare_names);
    int32_t *region = set + count;
    sets_start(set, count);
    for (const Meeting *m = all; m < (const Meeting *)all + ends / 2; m++)
        sets_join(set, place_of(names, count, m->piece[0]), place_of(names, count, m->piece[1]));
    for (int32_t p = 0; p < count; p++) {
        const int32_t root = sets_find(set, p);
        region[p] = root == 0 ? OPEN : root < p ? region[root] : (int32_t)regions->shared++;
    }
    for (int32_t node = 0; node <= level_size(level); node++)
        if (l->set[node] == node) {
            const int32_t place = place_of(names, count, name_of(level, node));
            l->name[node] = place == UNKNOWN ? UNKNOWN : region[place];
        }
    return STATUS_OK;
}

static void list_spans(Labelling *l, Regions *regions)
{
    const Level *level = l->level;
    int64_t before = OPEN;
    regions->spans = 0;
    for (int32_t node = 0; node < level_size(level); node++) {
        const bool is_body = node >= level->count, counts = is_body || regions->pattern[node];
        double *root = &l->name[sets_find(l->set, node)];
        if (counts && *root == UNKNOWN)
            *root = (double)regions->count++;
        const int64_t region = counts ? (int64_t)*root : OPEN;
        const bool starts = region != OPEN && (region != before || is_body);
        if (starts && regions->span)
            regions->span[regions->spans] = (Span){node, 0, region};
        regions->spans += starts;
        if (region != OPEN && regions->span)
            regions->span[regions->spans - 1].length++;
        before = region;
    }
}

static Status label(Regions *regions)
{
    const Level *level = regions->level;
    Error *fault = level->fault;
    AUTO(free_labelling) Labelling l = {level};
    l.set = allocate((size_t)level_size(level) + 1, sizeof *l.set, fault);
    l.name = allocate((size_t)level_size(level) + 1, sizeof *l.name, fault);
    TRY(team_agree(level->team, fault->status, fault));
    join_own(&l, regions->pattern);
    TRY(fault->status);
    list_meetings(&l, regions->pattern);
    if (!(l.meeting = team_allocate(level->team, (size_t)l.meetings, sizeof(Meeting), fault)))
        return fault->status;
    l.meetings = 0;
    list_meetings(&l, regions->pattern);
    TRY(team_agree(level->team, join_shared(&l, regions), fault));
    regions->count = regions->shared;
    list_spans(&l, regions);
    regions->span = allocate((size_t)regions->spans, sizeof(Span), fault);
    regions->tally = allocate((size_t)regions->count, sizeof(Tally), fault);
    regions->volume = allocate((size_t)regions->count, sizeof(double), fault);
    regions->source = allocate((size_t)regions->count, sizeof(double), fault);
    regions->sum = allocate((size_t)regions->count, sizeof(double), fault);
    TRY(team_agree(level->team, fault->status, fault));
    list_spans(&l, regions);
    return STATUS_OK;
}

/* Sets `sum` to the totals of x y. Bodies count only if `with_bodies`. */
static void add_up(const Regions *regions, const double *x, const double *y, bool with_bodies)
{
    const Level *level = regions->level;
    const Span *span = regions->span, *end = span + regions->spans;
    if (regions->count == 0)
        return;
    memset(regions->tally, 0, (size_t)regions->count * sizeof(Tally));
    for (; span < end && span->at < level->count; span++)
        tally_add(&regions->tally[span->region], x + span->at, y ? y + span->at : NULL,
                  span->length);
    level_reduce(level, regions->tally, (size_t)regions->shared * sizeof(Tally), tally_merge);
    for (; span < end && with_bodies; span++)
        tally_add(&regions->tally[span->region], x + span->at, NULL, 1);
    for (int64_t r = 0; r < regions->count; r++)
        regions->sum[r] = tally_value(&regions->tally[r]);
}

Status regions_find(Regions *regions, const Medium *medium)
{
    const Level *level = regions->level;
    BUSY_IN_SCOPE(level->team->heartbeat);
    unsigned char *pattern = team_allocate(level->team, (size_t)level->count, 1, level->fault);
    if (!pattern)
        return level->fault->status;
    bool differs = note_pattern(regions, medium, pattern) || level->bodies > 0;
    level_reduce(level, &differs, sizeof differs, team_bitwise_or);
    if (!differs || !level_is_sound(level)) {
        free(pattern);
        return level->fault->status;
    }
    regions_destroy(regions);
    regions->pattern = pattern;
    TRY(label(regions));
    regions->any = regions->count > 0;
    level_reduce(level, &regions->any, sizeof regions->any, team_bitwise_or);
    add_up(regions, regions->cells->volume, NULL, false);
    memcpy(regions->volume, regions->sum, (size_t)regions->count * sizeof(double));
    return level->fault->status;
}

void regions_destroy(Regions *regions)
{
    const Regions old = *regions;
    *regions = (Regions){old.level, old.cells};
    free(old.pattern);
    free(old.span);
    free(old.tally);
    free(old.volume);
    free(old.sum);
    free(old.source);
}

static void find_means(const Regions *regions, const double *x, const double *weight)
{
    add_up(regions, x, weight, !weight);
    for (int64_t r = 0; r < regions->count; r++)
        regions->sum[r] = regions->volume[r] > 0 ? regions->sum[r] / regions->volume[r] : 0;
}

void regions_balance(const Regions *regions, double *flow, bool is_source)
{
    const double *volume = regions->cells->volume;
    find_means(regions, flow, NULL);
    if (is_source)
        memcpy(regions->source, regions->sum, (size_t)regions->count * sizeof(double));
    for (const Span *s = regions->span; s < regions->span + regions->spans; s++) {
        const double mean = regions->sum[s->region];
        for (ptrdiff_t at = s->at; s->at < regions->level->count && at < s->at + s->length; at++)
            flow[at] -= mean * volume[at];
    }
}

void regions_set_means(const Regions *regions, double *x, double factor)
{
    find_means(regions, x, regions->cells->volume);
    for (const Span *s = regions->span; s < regions->span + regions->spans; s++) {
        const double change = factor * regions->source[s->region] - regions->sum[s->region];
        for (ptrdiff_t at = s->at; at < s->at + s->length; at++)
            x[at] += change;
    }
}

double regions_imbalance(const Regions *regions, const double *flow, double *work)
{
    double largest = 0;
    for (ptrdiff_t at = 0; at < level_size(regions->level); at++)
        work[at] = fabs(flow[at]);
    add_up(regions, work, NULL, true);
    memcpy(work, regions->sum, (size_t)regions->count * sizeof *work);
    add_up(regions, flow, NULL, true);
    for (int64_t r = 0; r < regions->count; r++)
        largest = fmax(largest, work[r] > 0 ? fabs(regions->sum[r]) / work[r] : 0);
    level_reduce(regions->level, &largest, sizeof largest, team_keep_largest);
    return largest;
}
