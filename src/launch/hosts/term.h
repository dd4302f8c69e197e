/* The job folder, through which the hosts of a job agree on who supervises it.
 *
 * It is a hidden folder in the output folder, which only the user can read, and which exists for as
 * long as the job does. It holds a series of terms. A term says who the supervisor is and where it
 * listens, which launch may run, and which hosts are lost. Only the newest counts.
 *
 * Every such decision is made by claiming the term after the one that was read. Of all who try,
 * exactly one succeeds. So there is one supervisor even when the network is split, and no two
 * launches have the same number. */
#pragma once

#include "io/base/file.h"
#include "src/launch/hosts/hostfile.h"
#include "src/launch/request.h"

#include <netinet/in.h>
#include <time.h>

enum { MAX_ADDRESSES = 16, MAX_LAUNCHES = 9000 /* a lease has four digits for the launch */ };

/* Where a supervisor's heartbeat server listens. With no addresses, it has yet to start. */
typedef struct Endpoint {
    in_port_t port;
    int addresses;
    struct in_addr address[MAX_ADDRESSES];
} Endpoint;

typedef struct JobTerm {
    int number;                              /* from 1 */
    char token[TOKEN_TEXT], key[TOKEN_TEXT]; /* the key is secret, and marks the job's heartbeats */
    double timeout;                          /* parallel.host_timeout */
    bool slurm;                              /* the hosts are a Slurm allocation */
    Endpoint server;
    int home; /* the host that the supervisor runs on, or -1 if that is not one of the job's */
    int supervisor_pid;
    char supervisor_host[HOST_NAME_MAX + 1];
    int launch, relaunches; /* the second counts only those that parallel.relaunches limits */
    int workers, spares;
    Hosts hosts;
} JobTerm;

void term_free(JobTerm *term);

/* The job folder of the job `token`, in the output folder `dir`. */
Path term_folder(const char *dir, const char *token);

/* The number of the newest term, 0 if that cannot be told now, or -1 if the job is over. */
int term_newest(const char *folder);

/* Leaves `term` as it is if that fails. */
bool term_read(const char *folder, int number, JobTerm *term);

/* Reads the newest term of the job that uses the output folder `dir`, if its supervisor has shown a
 * sign of life within the last minute. */
bool term_find_live(const char *dir, JobTerm *term);

/* Publishes `term` under the next number. STATUS_INTERRUPTED if another has claimed that. */
Status term_claim(const char *folder, JobTerm *term, Error *error);

/* Removes the job folder, and the output folder too if that leaves it empty. */
void term_end_job(const char *folder);

/* The folder's date is renewed as a sign of life. The date is 0 once the job is over. */
void term_renew(const char *folder);
time_t term_renewed_at(const char *folder);
