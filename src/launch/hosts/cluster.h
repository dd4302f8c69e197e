/* The supervisor's side of a job's hosts: it starts their agents, notices when a host falls silent,
 * and decides which hosts the next launch may use.
 *
 * A host is lost once it has been silent for parallel.host_timeout, and is never used again. A
 * supervisor that hears fewer than half of the hosts may itself be the one that is cut off, so it
 * first leaves the others time to choose a new supervisor. It is deposed when it finds a term that
 * is not its own (term.h), and a function that returns STATUS_INTERRUPTED has found one. */
#pragma once

#include "src/launch/hosts/beat_server.h"
#include "src/output/reporter.h"

typedef struct Cluster {
    JobTerm term; /* has no hosts if the job has no agents */
    Path folder;
    Reporter reporter;
    bool deposed;
    /* The hosts with ranks whose loss is yet to be recovered from, and when the last of
     * them fell silent, in seconds since 1970. */
    char lost[128];
    double lost_at;
    /* Private. */
    BeatServer *server;
    pid_t step; /* of Slurm, that runs the agents */
    double looked_at;
} Cluster;

static inline bool cluster_has_agents(const Cluster *cluster)
{
    return cluster->term.hosts.count > 0;
}

/* Makes the job folder and starts an agent on each host of the term. Hosts that do not
 * answer are lost. Fails if no other host than this one answers. */
Status cluster_start(Cluster *cluster, const Request *request, const Config *config, Error *error);

/* Succeeds a lost supervisor, after an agent has claimed term `number` for that. */
Status cluster_take_over(Cluster *cluster, const char *folder, int number, Error *error);

/* Call it often during a launch. True if the launch cannot go on. */
bool cluster_must_relaunch(Cluster *cluster);

/* Before the next launch. Waits until each host has either killed the last launch or is lost. */
Status cluster_call_roll(Cluster *cluster, Error *error);

/* Drops the first `length` bytes of `lost`, once their hosts are recovered from. */
void cluster_forget_lost(Cluster *cluster, size_t length);

/* Publishes the term as it is now. Do so before a launch uses its number. */
Status cluster_claim(Cluster *cluster, Error *error);

bool cluster_is_deposed(Cluster *cluster);

/* For a deposed supervisor. Waits for the end of the job and passes on a request to `stop`. Gives
 * up if no supervisor shows a sign of life for `patience` seconds. */
void cluster_follow(Cluster *cluster, const volatile sig_atomic_t *stop, double patience);

/* Ends the job on all hosts, unless this supervisor is deposed. Accepts a cluster of all zeros. */
void cluster_close(Cluster *cluster);
