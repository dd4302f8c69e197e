/* Reads a medium, and derives the coarser networks from it. */
#include "src/solvers/multigrid/conductances.h"

#include "kernels/base/bits.h"
#include "src/solvers/multigrid/network.h"

#include <math.h>
#include <stdlib.h>

static Status agree(const Level *level)
{
    return team_agree(level->problem->team, level->fault->status, level->fault);
}

static void *renew(const Level *level, void *old, int64_t count, size_t size)
{
    free(old);
    return allocate((size_t)count, size, level->fault);
}

Status conductances_set_bodies(Level *level, int bodies)
{
    level->bodies = bodies;
    level->links = level->bridges = 0;
    level->contact = renew(level, level->contact, level_size(level), sizeof(double));
    level->anchor = renew(level, level->anchor, level_size(level), sizeof(double));
    level->tally = renew(level, level->tally, bodies, sizeof(Tally));
    level->body_flow = renew(level, level->body_flow, bodies, sizeof(double));
    return level->fault->status;
}

/* ---- Links ---- */

static int compare_links(const void *left, const void *right)
{
    const Link *a = left, *b = right;
    if (a->body != b->body)
        return a->body < b->body ? -1 : 1;
    if (a->at != b->at)
        return a->at < b->at ? -1 : 1;
    if (a->axis != b->axis)
        return a->axis < b->axis ? -1 : 1;
    return (a->g > b->g) - (a->g < b->g);
}

/* Puts links in an order that does not depend on where they came from, and joins parallel ones. */
static int64_t join_links(Link *link, int64_t count)
{
    int64_t kept = 0;
    qsort(link, (size_t)count, sizeof *link, compare_links);
    for (const Link *next = link; next < link + count; next++) {
        Link *last = kept ? &link[kept - 1] : NULL;
        if (last && last->body == next->body && last->at == next->at && last->axis == next->axis)
            last->g += next->g;
        else
            link[kept++] = *next;
    }
    return kept;
}

static Status gather_links(const Level *level, const Link *mine, int64_t count, Link **all,
                           int64_t *total)
{
    size_t bytes = 0;
    free(*all);
    const Status status = team_gather_all(level->team, mine, (size_t)count * sizeof *mine,
                                          (void **)all, &bytes, level->fault);
    *total = status == STATUS_OK ? (int64_t)(bytes / sizeof *mine) : 0;
    return status;
}

static void add_links_to_contacts(const Level *level)
{
    for (const Link *link = level->link; link < level->link + level->links; link++)
        level->contact[link->at] += link->g;
    network_sum_links(level, NULL);
    memcpy(level->contact + level->count, level->body_flow, (size_t)level->bodies * sizeof(double));
}

static Status read_contacts(Level *level, const Medium *medium)
{
    const Contact *end = medium->contact + medium->contacts;
    int64_t bridges = 0, most = 0;
    for (const Contact *c = medium->contact; c < end; c++)
        most += c->from != NO_BODY || c->to != NO_BODY;
    AUTO_FREE Link *bridge = allocate(2 * (size_t)most, sizeof *bridge, level->fault);
    level->link = renew(level, level->link, most, sizeof(Link));
    level->links = 0;
    TRY(agree(level));
    memset(level->contact, 0, (size_t)level->count * sizeof(double));
    for (const Contact *c = medium->contact; c < end; c++) {
        const double g = contact_conductance(c);
        const ptrdiff_t at = level_at(level, c->cell);
        if (c->from == NO_BODY && c->to == NO_BODY) {
            level->contact[at] += g;
        } else if (c->from == NO_BODY) {
            level->link[level->links++] =
                (Link){{c->cell[0], c->cell[1], c->cell[2]}, at, c->axis, c->to, g};
        } else if (c->from != c->to) {
            bridge[bridges++] = (Link){.at = c->from, .body = c->to, .g = g};
            if (c->to != NO_BODY)
                bridge[bridges++] = (Link){.at = c->to, .body = c->from, .g = g};
        }
    }
    if (level->bodies == 0)
        return STATUS_OK;
    level->links = join_links(level->link, level->links);
    TRY(gather_links(level, bridge, bridges, &level->bridge, &level->bridges));
    level->bridges = join_links(level->bridge, level->bridges);
    add_links_to_contacts(level);
    return level->fault->status;
}

/* ---- The finest level ---- */

/* What threads and shards have seen. All zeros is nothing. */
typedef struct Survey {
    int64_t faces[3], log_k[3]; /* of those that conduct; a sum of logarithms, in 1/16 of a bit */
    int64_t most_log_k[3], most_log_resistivity[3];
    int64_t not_finite, negative_k, negative_absorption;
} Survey;

enum { LOG_OF_ONE = 1023 * 16 };

static void merge_surveys(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    Survey *all = into;
    const Survey *part = from;
    for (int a = 0; a < 3; a++) {
        all->faces[a] += part->faces[a];
        all->log_k[a] += part->log_k[a];
        all->most_log_k[a] = max64(all->most_log_k[a], part->most_log_k[a]);
        all->most_log_resistivity[a] =
            max64(all->most_log_resistivity[a], part->most_log_resistivity[a]);
    }
    all->not_finite += part->not_finite;
    all->negative_k += part->negative_k;
    all->negative_absorption += part->negative_absorption;
}

typedef struct Reading {
    Cells *cells;
    const LinearData *data;
    Survey *survey; /* by thread */
} Reading;

static void read_faces(const Level *level, const Row *row, const Reading *r, int a, Survey *survey)
{
    double *face = level->face[a] + row->at;
    const double *volume = r->cells->volume + row->at, *width = level->width[a];
    const int64_t last = level->cells[a] - 1;
    for (int64_t i = 0; i < row->length; i++) {
        const int64_t own = row->cell[a] + (a == 0 ? i : 0);
        const bool is_wall = own == last && (last == 0 || !level->problem->layout->periodic[a]);
        const double k = volume[i] > 0 && !is_wall ? face[i] : 0;
        survey->not_finite += !isfinite(k);
        survey->negative_k += k < 0;
        if (k > 0) {
            const int64_t log_k = (int64_t)(double_bits(k) >> 48);
            survey->faces[a]++;
            survey->log_k[a] += log_k;
            survey->most_log_k[a] = max64(survey->most_log_k[a], log_k);
            survey->most_log_resistivity[a] =
                max64(survey->most_log_resistivity[a], 2 * LOG_OF_ONE - log_k);
        }
        face[i] =
            k * volume[i] / (width[own] * (width[own] + width[own == last ? 0 : own + 1]) / 2);
    }
}

static void read_row(const Level *level, const Row *row, void *context)
{
    const Reading *r = context;
    const LinearData *data = r->data;
    const Box part = level_row_box(row);
    double *volume = r->cells->volume, *absorption = r->cells->absorption;
    Survey survey = {0};
    data->read(data->context, LINEAR_INCLUDED, part, level_array(level, volume));
    data->read(data->context, LINEAR_ABSORPTION, part, level_array(level, absorption));
    const double area = level->width[1][row->cell[1]] * level->width[2][row->cell[2]];
    for (ptrdiff_t i = 0, at = row->at; i < row->length; i++, at++) {
        volume[at] = volume[at] != 0 ? area * level->width[0][row->cell[0] + i] : 0;
        absorption[at] = volume[at] > 0 ? absorption[at] : 0;
        survey.not_finite += !isfinite(absorption[at]);
        survey.negative_absorption += absorption[at] < 0;
    }
    for (int n = 0; n < level->axes; n++) {
        const int a = level->axis[n];
        if (level->cells[a] > 1)
            data->read(data->context, LINEAR_K + a, part, level_array(level, level->face[a]));
        read_faces(level, row, r, a, &survey);
    }
    merge_surveys(&r->survey[row->thread], &survey, sizeof survey);
}

/* The geometric means, rounded so that small changes keep the levels as they are. */
static void sum_up(const Survey *survey, Cells *cells)
{
    double mean[3], largest = 0;
    int64_t spread = 0;
    for (int a = 0; a < 3; a++) {
        mean[a] = (double)survey->log_k[a] / 16 / (double)max64(1, survey->faces[a]);
        largest = fmax(largest, mean[a]);
        spread =
            max64(spread, survey->most_log_k[a] + survey->most_log_resistivity[a] - 2 * LOG_OF_ONE);
    }
    cells->contrast = exp2((double)spread / 16);
    cells->largest_k = exp2(largest - 1023);
    for (int a = 0; a < 3; a++)
        cells->typical_k[a] = survey->faces[a] ? ldexp(1, (int)lround(mean[a] - largest)) : 0;
}

Status conductances_read(Level *level, Cells *cells, const LinearData *data)
{
    const Medium *medium = &data->medium;
    AUTO_FREE Survey *survey = allocate((size_t)level_threads(level), sizeof *survey, level->fault);
    if (level->bodies != medium->bodies)
        conductances_set_bodies(level, medium->bodies);
    TRY(agree(level));
    level_for_rows(level, level->own, read_row, &(Reading){cells, data, survey});
    for (int thread = 1; thread < level_threads(level); thread++)
        merge_surveys(survey, &survey[thread], sizeof *survey);
    for (const Contact *c = medium->contact; c < medium->contact + medium->contacts; c++) {
        survey->not_finite += !isfinite(contact_conductance(c));
        survey->negative_k += c->inner < 0 || c->film < 0;
    }
    level_reduce(level, survey, sizeof *survey, merge_surveys);
    TRY(level->fault->status);
    cells->is_finite = survey->not_finite == 0;
    cells->absorbs_negatively = survey->negative_absorption > 0;
    if (!cells->is_finite)
        return STATUS_OK;
    if (survey->negative_k)
        return FAIL(level->fault, STATUS_BAD_INPUT,
                    "the solve for %s needs a conductivity k, and an h on its boundaries, that do "
                    "not change sign, but they do on %lld faces",
                    level->problem->name, (long long)survey->negative_k);
    sum_up(survey, cells);
    for (int n = 0; n < level->axes; n++)
        level_fill_ghosts(level, level->face[level->axis[n]]);
    return read_contacts(level, medium);
}

/* ---- Coarser levels ---- */

/* The other cell of a pair along an axis: 1 for the next, -1 for the one before, or 0. */
static int partner_of(const Level *coarse, int a, int64_t i)
{
    const int64_t *first = coarse->first[a] + coarse->parent[a][i];
    return first[1] - first[0] == 1 ? 0 : i == first[0] ? 1 : -1;
}

/* The resistance, relative to its own, that a conductance `g` of this length gains at its end in
 * the cell at `at`, whose index along the axis is `i`. */
static double gain(const Level *coarse, int a, int64_t i, ptrdiff_t at, double g, double length)
{
    const Level *fine = coarse->finer;
    const int partner = partner_of(coarse, a, i);
    const double inner = fine->face[a][partner < 0 ? at - fine->stride[a] : at];
    if (partner == 0 || inner == 0)
        return 0;
    const double own = fine->width[a][i], other = fine->width[a][i + partner];
    const double found = g / inner * other / (own + other), uniform = other / 2 / length;
    return found < uniform ? found : uniform;
}

static double softened(double g, double gained)
{
    return g / (1 + (gained < 1 ? gained : 1));
}

static double moved_contact(const Level *coarse, int a, int64_t i, ptrdiff_t at, double g)
{
    if (g == 0 || !coarse->finer->face[a])
        return g;
    return softened(g, gain(coarse, a, i, at, g, coarse->finer->width[a][i] / 2));
}

typedef struct Coarsening {
    const Level *coarse;
    int axis;
} Coarsening;

/* These leave in fine->anchor what each fine cell adds to its coarse one. */
static void move_faces(const Level *fine, const Row *row, void *context)
{
    const Level *coarse = ((const Coarsening *)context)->coarse;
    const int a = ((const Coarsening *)context)->axis;
    for (ptrdiff_t n = 0, at = row->at; n < row->length; n++, at++) {
        const int64_t i = row->cell[a] + (a == 0 ? n : 0),
                      next = i + 1 < fine->cells[a] ? i + 1 : 0;
        const double g = fine->face[a][at], length = (fine->width[a][i] + fine->width[a][next]) / 2;
        if (g == 0 || coarse->parent[a][i] == coarse->parent[a][next])
            fine->anchor[at] = 0;
        else
            fine->anchor[at] =
                softened(g, gain(coarse, a, i, at, g, length) +
                                gain(coarse, a, next, at + fine->stride[a], g, length));
    }
}

static void move_grounds(const Level *fine, const Row *row, void *context)
{
    const Level *coarse = ((const Coarsening *)context)->coarse;
    const int a = ((const Coarsening *)context)->axis;
    for (ptrdiff_t n = 0, at = row->at; n < row->length; n++, at++)
        fine->anchor[at] =
            moved_contact(coarse, a, row->cell[a] + (a == 0 ? n : 0), at, fine->anchor[at]);
}

static Status coarsen_links(Level *coarse)
{
    const Level *fine = coarse->finer;
    AUTO_FREE Link *moved =
        team_allocate(fine->problem->team, (size_t)fine->links, sizeof *moved, fine->fault);
    if (!moved)
        return fine->fault->status;
    for (int64_t l = 0; l < fine->links; l++) {
        Link link = fine->link[l];
        link.g = moved_contact(coarse, link.axis, link.cell[link.axis], link.at, link.g);
        for (int a = 0; a < 3; a++)
            link.cell[a] = coarse->parent[a][link.cell[a]];
        moved[l] = link;
    }
    int64_t total = 0, kept = 0;
    gather_links(fine, moved, fine->links, &coarse->link, &total);
    TRY(agree(fine));
    for (Link *link = coarse->link; link < coarse->link + total; link++) {
        const Row cell = {{link->cell[0], link->cell[1], link->cell[2]}, 1};
        link->at = level_at(coarse, link->cell);
        if (box_count(box_intersect(level_row_box(&cell), coarse->own)) > 0)
            coarse->link[kept++] = *link;
    }
    coarse->links = join_links(coarse->link, kept);
    coarse->bridge = fine->bridge;
    coarse->bridges = fine->bridges;
    add_links_to_contacts(coarse);
    return coarse->fault->status;
}

/* Contacts with the value 0 go down the levels an axis at a time, in the anchors. */
static void coarsen_grounds(Level *finest, int levels, const Medium *medium, int a)
{
    memset(finest->anchor, 0, (size_t)level_size(finest) * sizeof(double));
    for (const Contact *c = medium->contact; c < medium->contact + medium->contacts; c++)
        if (c->axis == a && c->from == NO_BODY && c->to == NO_BODY)
            finest->anchor[level_at(finest, c->cell)] += contact_conductance(c);
    for (Level *fine = finest, *coarse = fine + 1; coarse < finest + levels; fine = coarse++) {
        level_for_rows(fine, fine->own, move_grounds, &(Coarsening){coarse, a});
        level_restrict(coarse, fine->anchor, coarse->anchor);
        for (ptrdiff_t at = 0; at < coarse->count; at++)
            coarse->contact[at] += coarse->anchor[at];
    }
}

Status conductances_coarsen(Level *finest, int levels, const Medium *medium)
{
    for (Level *fine = finest, *coarse = fine + 1; coarse < finest + levels; fine = coarse++) {
        for (int n = 0; n < fine->axes; n++) {
            const int a = fine->axis[n];
            level_for_rows(fine, fine->own, move_faces, &(Coarsening){coarse, a});
            level_restrict(coarse, fine->anchor, coarse->face[a]);
            level_fill_ghosts(coarse, coarse->face[a]);
        }
        memset(coarse->contact, 0, (size_t)coarse->count * sizeof(double));
    }
    for (int a = 0; a < finest->problem->layout->dims; a++)
        coarsen_grounds(finest, levels, medium, a);
    TRY(finest->fault->status);
    for (int depth = 1; depth < levels && finest->bodies > 0; depth++)
        TRY(coarsen_links(&finest[depth]));
    return STATUS_OK;
}

void conductances_spread_shift(Level *finest, int levels)
{
    for (Level *level = finest; level < finest + levels; level++) {
        if (level + 1 < finest + levels)
            level_restrict(level + 1, level->anchor, level[1].anchor);
        for (ptrdiff_t at = 0; at < level_size(level); at++)
            level->anchor[at] = level->contact[at] + (at < level->count ? level->anchor[at] : 0);
        for (Link *link = level->link; link < level->link + level->links; link++)
            link->share = link->g > 0 ? link->g / network_diagonal_at(level, link->at) : 0;
    }
}
