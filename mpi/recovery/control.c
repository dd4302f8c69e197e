/* The recovery protocol's transport: MPI messages, and ULFM's list of dead ranks. */
#include "mpi/recovery/control.h"

#include "kernels/base/cpu.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#if defined(OPEN_MPI) && defined(MPIX_ERR_PROC_FAILED)
#define HAVE_ULFM 1
#endif

/* Epochs start at 1, so no team uses this tag. */
enum { TAG_CONTROL = 0 };

static const double POLL_SECONDS = 1e-3, FLUSH_SECONDS = 1;
static const struct timespec IDLE_NAP = {.tv_nsec = 8000000}, SHORT_NAP = {.tv_nsec = 200000};

/* A copy of a message, kept until its sends complete. One copy serves all its receivers. */
typedef struct SentMessage {
    struct SentMessage *older;
    void *data; /* follows the requests, in the same block */
    size_t bytes;
    int requests;
    MPI_Request request[]; /* one for each rank at most */
} SentMessage;

bool control_available(MPI_Comm comm)
{
#ifdef HAVE_ULFM
    int *on = NULL, found = 0;
    if (comm != MPI_COMM_NULL)
        MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, (void *)&on, &found);
    return comm == MPI_COMM_NULL || (found && *on);
#else
    (void)comm;
    return false;
#endif
}

static SentMessage *outbox_copy(Control *control, const void *data, size_t bytes)
{
    SentMessage *message = control->outbox;
    const int ranks = control->member.roster->ranks;
    if (message && message->requests < ranks && message->bytes == bytes &&
        memcmp(message->data, data, bytes) == 0)
        return message;
    message = malloc(sizeof *message + (size_t)ranks * sizeof(MPI_Request) + bytes);
    if (!message)
        return NULL;
    *message = (SentMessage){control->outbox, message->request + ranks, bytes};
    memcpy(message->data, data, bytes);
    return control->outbox = message;
}

/* A send fails only if its receiver is dead, which poll_deaths reports. */
static void send_message(void *context, int rank, const void *data, size_t bytes)
{
    Control *control = context;
    SentMessage *message = outbox_copy(control, data, bytes);
    if (!message)
        MPI_Send(data, (int)bytes, MPI_BYTE, rank, TAG_CONTROL, control->comm);
    else if (MPI_Isend(message->data, (int)bytes, MPI_BYTE, rank, TAG_CONTROL, control->comm,
                       &message->request[message->requests]) == MPI_SUCCESS)
        message->requests++;
}

static void clear_outbox(Control *control)
{
    for (SentMessage **link = &control->outbox; *link;) {
        SentMessage *message = *link;
        for (int done = 1; done && message->requests > 0; message->requests -= done) {
            MPI_Status status;
            if (MPI_Test(&message->request[message->requests - 1], &done, &status) != MPI_SUCCESS)
                done = 1;
        }
        if (message->requests > 0) {
            link = &message->older;
            continue;
        }
        *link = message->older;
        free(message);
    }
}

static void poll_deaths(Control *control)
{
#ifdef HAVE_ULFM
    /* Acknowledging them also lets a probe for any sender work again. */
    int deaths = 0;
    MPIX_Comm_ack_failed(control->comm, control->member.roster->ranks, &deaths);
    if (deaths == control->deaths)
        return;
    control->deaths = deaths;
    MPI_Group dead, all;
    MPIX_Comm_get_failed(control->comm, &dead);
    MPI_Comm_group(control->comm, &all);
    MPI_Group_size(dead, &deaths);
    for (int i = 0, rank; i < deaths; i++) {
        MPI_Group_translate_ranks(dead, 1, &i, all, &rank);
        member_on_death(&control->member, rank);
    }
    MPI_Group_free(&dead);
    MPI_Group_free(&all);
#else
    (void)control;
#endif
}

static bool read_message(Control *control)
{
    int arrived = 0, bytes = 0;
    MPI_Status status;
    if (MPI_Iprobe(MPI_ANY_SOURCE, TAG_CONTROL, control->comm, &arrived, &status) != MPI_SUCCESS ||
        !arrived)
        return false;
    const int from = status.MPI_SOURCE;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    /* If the sender hangs in mid-message, the watchdogs must kill the sender and not this rank. */
    BUSY_IN_SCOPE(control->heartbeat);
    const int result =
        MPI_Recv(control->inbox, bytes, MPI_BYTE, from, TAG_CONTROL, control->comm, &status);
    if (result == MPI_SUCCESS)
        member_on_message(&control->member, from, control->inbox, (size_t)bytes);
    return result == MPI_SUCCESS;
}

static void poll_events(Control *control)
{
    heartbeat_beat(control->heartbeat);
    /* A probe that finds nothing still makes MPI progress, so a second one may find a message. */
    for (int misses = 0; misses < 2;)
        misses += !read_message(control);
    if (control->hears_deaths)
        poll_deaths(control);
    clear_outbox(control);
    control->polled_at = cpu_seconds();
}

Status control_create(Control *control, MPI_Comm comm, Heartbeat *heartbeat, Policy policy,
                      Error *error)
{
    *control =
        (Control){.comm = comm, .heartbeat = heartbeat, .hears_deaths = control_available(comm)};
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const Team all = team_of(comm);
    const Transport transport = {send_message, control};
    TRY(member_create(&control->member, all.shard, all.size, transport, policy, error));
    control->inbox = allocate(1, roster_bytes(all.size, true) + sizeof(RankReport), error);
    return control->inbox ? STATUS_OK : error->status;
}

/* A message that is still unsent after a while is for a rank that has exited. MPI may yet read it,
 * so it is not freed. */
void control_destroy(Control *control)
{
    const double began = cpu_seconds();
    for (clear_outbox(control); control->outbox && cpu_seconds() < began + FLUSH_SECONDS;
         clear_outbox(control)) {
        heartbeat_beat(control->heartbeat);
        nanosleep(&SHORT_NAP, NULL);
    }
    member_destroy(&control->member);
    free(control->inbox);
}

bool control_interrupted(void *context)
{
    Control *control = context;
    if (cpu_seconds() > control->polled_at + POLL_SECONDS)
        poll_events(control);
    return control->member.state != MEMBER_RUNNING;
}

void control_sleep_while(Control *control, MemberState state)
{
    const Member *member = &control->member;
    const int64_t workers_step = member->workers_step;
    for (poll_events(control); member->state == state && member->workers_step == workers_step;
         poll_events(control))
        nanosleep(state == MEMBER_RUNNING ? &IDLE_NAP : &SHORT_NAP, NULL);
}
