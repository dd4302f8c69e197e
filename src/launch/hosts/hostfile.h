/* The hosts that a job may use, and the host files that list them. */
#pragma once

#include "kernels/base/error.h"

#include <stdbool.h>

enum { MAX_HOSTS = 16384, HOST_TEXT = 256 };

typedef struct Host {
    char name[HOST_TEXT];
    int slots; /* for ranks; 0 until the host has said how many processors it has */
    int ranks; /* in the present launch; a host with none is spare */
    bool lost;
} Host;

typedef struct Hosts {
    Host *host;
    int count;
} Hosts;

void hosts_free(Hosts *hosts);
Status hosts_add(Hosts *hosts, const char *name, int slots, Error *error);
int hosts_find(const Hosts *hosts, const char *name); /* or -1 */
int hosts_slots(const Hosts *hosts);                  /* of those that are not lost */

/* Reads lines of `NAME slots=N`, as for Open MPI, or `NAME:N`, as for MPICH. */
Status hostfile_read(const char *path, Hosts *hosts, Error *error);

/* The host file that the environment names for mpirun, as Kubernetes' MPI Operator does, or NULL.
 * hostfile_forget_default takes it out of the environment. */
const char *hostfile_default(void);
void hostfile_forget_default(void);
