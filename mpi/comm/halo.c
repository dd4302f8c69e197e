/* The halo exchange: which cells go to which neighbour, and how they get there. */
#include "mpi/comm/halo.h"

#include "kernels/base/cpu.h"

#include <stdlib.h>
#include <string.h>

/* HEADER: the bytes that hold a message's send time. Directions are numbered 0 to 26, x fastest,
 * and a message's tag is the direction in which it is sent. */
enum { HEADER = sizeof(double), DIRECTIONS = 27, SELF = 13 };

/* The layer `depth` thick just inside the shard in the link's direction, or just outside it. */
static Box layer(const Halo *halo, const HaloLink *link, int depth, bool outside, AxisSet staggered)
{
    const FieldArrays *arrays = halo->backend->arrays;
    Box box = arrays->patch.box;
    for (int axis = 0; axis < arrays->setup->grid.dims; axis++) {
        if (link->direction[axis] == 0) {
            box.lo[axis] -= staggered >> axis & 1 && !arrays->patch.joined[axis][0];
            continue;
        }
        const bool high = link->direction[axis] > 0;
        const int64_t face = high ? box.hi[axis] : box.lo[axis];
        box.lo[axis] = high == outside ? face : face - depth;
        box.hi[axis] = box.lo[axis] + depth;
    }
    return box;
}

Status halo_create(Halo *halo, Team *team, const Layout *layout, Backend *backend, int layers,
                   double delay, Error *error)
{
    const FieldArrays *arrays = backend->arrays;
    *halo = (Halo){.team = team, .backend = backend, .delay = delay};
    halo->route = backend->ops->device && team->size == 1 ? ROUTE_WITHIN : ROUTE_HOST;
    for (int code = 0; code < DIRECTIONS && arrays->depth > 0; code++) {
        HaloLink link = {.tag = code, .direction = {code % 3 - 1, code / 3 % 3 - 1, code / 9 - 1}};
        link.shard = layout_neighbour(layout, team->shard, link.direction);
        if (code == SELF || link.shard < 0)
            continue;
        const int64_t per_layer =
            box_count(layer(halo, &link, arrays->depth, true, ~0U)) / arrays->depth;
        halo->half += HEADER + (size_t)per_layer * (size_t)layers * real_bytes(arrays->wide);
        halo->link[halo->links++] = link;
    }
    const size_t pieces = (size_t)halo->links * (size_t)arrays->plan->slots;
    halo->outgoing = allocate(2 * pieces, sizeof(HaloPiece), error);
    if (!halo->outgoing)
        return error->status;
    halo->incoming = halo->outgoing + pieces;
    return backend->ops->reserve_halo(backend, 2 * halo->half, error);
}

void halo_destroy(Halo *halo)
{
    free(halo->outgoing);
    *halo = (Halo){0};
}

/* Sets `*unusable` on all shards if any two share a device. */
static Status check_devices(Halo *halo, bool *unusable, Error *error)
{
    Team *team = halo->team;
    const char *own = halo->backend->device_id;
    size_t bytes = sizeof halo->backend->device_id, total;
    AUTO_FREE void *ids = NULL;
    TRY(team_gather_all(team, own, bytes, &ids, &total, error));
    for (int shard = 0; shard < team->shard; shard++)
        *unusable |= memcmp((char *)ids + (size_t)shard * bytes, own, bytes) == 0;
    return team_reduce(team, unusable, sizeof *unusable, team_bitwise_or, error);
}

Status halo_connect(Halo *halo, double seconds, Error *error)
{
    Team *team = halo->team;
    Backend *backend = halo->backend;
    const DeviceOps *device = backend->ops->device;
    bool unusable = false;
    if (!device || team->size == 1 || backend->arrays->depth == 0)
        return STATUS_OK;
    TRY(check_devices(halo, &unusable, error));
    if (unusable)
        return STATUS_OK;
    halo->timeout = (Timeout){seconds, team->interrupted, team->context};
    NcclId nccl_id = {{0}};
    unusable = !device->load_nccl(backend, team->shard == 0 ? &nccl_id : NULL);
    TRY(team_reduce(team, &unusable, sizeof unusable, team_bitwise_or, error));
    TRY(team_broadcast(team, &nccl_id, sizeof nccl_id, error));
    unusable = unusable || !device->join(backend, &nccl_id, team->shard, team->size, halo->timeout);
    TRY(team_reduce(team, &unusable, sizeof unusable, team_bitwise_or, error));
    if (unusable)
        halo_abandon(halo);
    else
        halo->route = ROUTE_DIRECT;
    return STATUS_OK;
}

void halo_abandon(Halo *halo)
{
    if (!halo->backend || !halo->backend->ops->device)
        return;
    BUSY_IN_SCOPE(halo->team->heartbeat);
    halo->backend->ops->device->leave(halo->backend);
}

/* Places the messages end to end in the halo buffer, with a piece for each slot to exchange. */
static void plan_messages(Halo *halo, const int *depth, bool without_x)
{
    const Plan *plan = halo->backend->arrays->plan;
    size_t at = 0;
    halo->pieces = 0;
    for (HaloLink *link = halo->link; link < halo->link + halo->links; link++) {
        link->at = at;
        link->bytes = 0;
        if (without_x && link->direction[0] != 0)
            continue;
        at += HEADER;
        for (int slot = 0; slot < plan->slots; slot++) {
            if (depth[slot] == 0)
                continue;
            const AxisSet staggered = plan->slot[slot].staggered;
            const Box inside = layer(halo, link, depth[slot], false, staggered);
            const Box outside = layer(halo, link, depth[slot], true, staggered);
            halo->outgoing[halo->pieces] = (HaloPiece){slot, inside, at};
            halo->incoming[halo->pieces++] = (HaloPiece){slot, outside, halo->half + at};
            at += (size_t)box_count(inside) * plan_real_bytes(plan);
        }
        link->bytes = at - link->at;
    }
}

/* The messages must be in the host's buffer. */
static void add_to_trail(const Halo *halo)
{
    uint64_t hash = 0;
    for (const HaloLink *link = halo->link; halo->trail && link < halo->link + halo->links; link++)
        if (link->bytes > 0)
            hash = checksum_bytes(halo->backend->halo_buffer + link->at + HEADER,
                                  link->bytes - HEADER, hash);
    trail_add(halo->trail, &hash, sizeof hash);
}

static void apply_damage(Halo *halo)
{
    Backend *backend = halo->backend;
    const DeviceOps *device = backend->ops->device;
    const HaloDamage damage = halo->damage;
    const HaloPiece *piece = &halo->incoming[(damage.place >> 48) % (uint64_t)halo->pieces];
    const size_t bytes = real_bytes(backend->arrays->wide);
    const size_t at = piece->at + damage.place % (uint64_t)max64(1, box_count(piece->box)) * bytes;
    if (device)
        device->halo_to_host(backend, at + bytes);
    damage.apply(damage.context, backend->halo_buffer + at, backend->arrays->wide);
    if (device)
        device->halo_to_device(backend, at, bytes);
    halo->damage = (HaloDamage){0};
}

static void post_messages(Halo *halo)
{
    for (const HaloLink *link = halo->link; link < halo->link + halo->links; link++) {
        if (link->bytes == 0)
            continue;
        char *message = halo->backend->halo_buffer + link->at;
        const double now = halo->delay > 0 ? cpu_seconds() : 0;
        memcpy(message, &now, sizeof now);
        const size_t bytes = halo->route == ROUTE_DIRECT ? HEADER : link->bytes;
        team_receive(halo->team, link->shard, DIRECTIONS - 1 - link->tag, message + halo->half,
                     bytes);
        team_send(halo->team, link->shard, link->tag, message, bytes);
    }
}

static Status wait_for_messages(Halo *halo, Error *error)
{
    TRY(team_wait(halo->team, error));
    for (int i = 0; halo->delay > 0 && i < halo->links; i++) {
        double sent = -INFINITY;
        if (halo->link[i].bytes > 0)
            memcpy(&sent, halo->backend->halo_buffer + halo->half + halo->link[i].at, sizeof sent);
        for (sent = fmin(sent, cpu_seconds()); cpu_seconds() < sent + halo->delay;)
            heartbeat_beat(halo->team->heartbeat);
    }
    return STATUS_OK;
}

/* Unpacks each message from where the opposite link packed it. The links are sorted by direction,
 * so link i is opposite to link `links - 1 - i`. */
static void loop_back(Halo *halo)
{
    const int each = halo->pieces / halo->links;
    for (int piece = 0; piece < halo->pieces; piece++)
        halo->incoming[piece].at =
            halo->outgoing[(halo->links - 1 - piece / each) * each + piece % each].at;
}

static Status exchange_by_nccl(Halo *halo, Error *error)
{
    Transfer transfer[DIRECTIONS];
    for (int i = 0; i < halo->links; i++) {
        const HaloLink *link = &halo->link[i];
        transfer[i] = (Transfer){link->shard, link->at + HEADER, halo->half + link->at + HEADER,
                                 link->bytes - HEADER};
    }
    halo->backend->ops->device->exchange(halo->backend, transfer, halo->links, halo->timeout);
    return team_wait(halo->team, error); /* reports an interruption */
}

/* The interior update has been queued on the device by now, and runs while the host waits here. */
static Status exchange_from_device(Halo *halo, Error *error)
{
    const DeviceOps *device = halo->backend->ops->device;
    const size_t bytes = halo->link[halo->links - 1].at + halo->link[halo->links - 1].bytes;
    if (halo->route == ROUTE_WITHIN) {
        loop_back(halo);
        return STATUS_OK;
    }
    if (halo->route == ROUTE_DIRECT) {
        TRY(wait_for_messages(halo, error));
        if (halo->trail)
            device->halo_to_host(halo->backend, bytes);
        return exchange_by_nccl(halo, error);
    }
    device->halo_to_host(halo->backend, bytes);
    post_messages(halo);
    TRY(wait_for_messages(halo, error));
    device->halo_to_device(halo->backend, halo->half, bytes);
    return STATUS_OK;
}

void halo_start(Halo *halo, const int *depth, bool without_x)
{
    plan_messages(halo, depth, without_x);
    if (halo->pieces == 0)
        return;
    halo->backend->ops->pack(halo->backend, halo->outgoing, halo->pieces);
    if (!halo->backend->ops->device || halo->route == ROUTE_DIRECT)
        post_messages(halo);
}

Status halo_finish(Halo *halo, Error *error)
{
    if (halo->pieces == 0)
        return team_wait(halo->team, error);
    TRY(halo->backend->ops->device ? exchange_from_device(halo, error)
                                   : wait_for_messages(halo, error));
    add_to_trail(halo);
    if (halo->damage.apply)
        apply_damage(halo);
    halo->backend->ops->unpack(halo->backend, halo->incoming, halo->pieces);
    return STATUS_OK;
}
