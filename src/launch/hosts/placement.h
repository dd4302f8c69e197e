/* Decides which host runs each rank. */
#pragma once

#include "src/launch/hosts/hostfile.h"

/* Gives the hosts `ranks` ranks in all. A host that is left from an earlier launch keeps as many as
 * it had, since they take over that launch's replicas; spare hosts get new ones first. If the job
 * is `mirrored`, no host gets over half of the `workers` where that can be avoided. */
void placement_choose(Hosts *hosts, int ranks, int workers, bool mirrored);

/* Writes a host file with a line for each rank, in order: the workers, and then the others. */
Status placement_write(const Hosts *hosts, int workers, bool mirrored, const char *path,
                       Error *error);
