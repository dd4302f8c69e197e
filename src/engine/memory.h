/* How much memory a job may use on this host. */
#pragma once

typedef struct Memory {
    double bytes;
    const char *limit; /* words for a message, between the host and the amount: "which has" */
} Memory;

/* For `workers` processes like this one: the least of the host's memory, the limit of their
 * control group, by which Slurm and containers ration it, and their own resource limits. */
Memory memory_allowed(int workers);
