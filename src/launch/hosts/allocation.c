/* Reads a Slurm job's nodes from the environment, and writes back those that are left. */
#include "src/launch/hosts/allocation.h"

#include "io/base/file.h"
#include "src/launch/environment.h"

#include <stdlib.h>
#include <string.h>

/* Slurm writes 4, 4, 4, 2 as "4(x3),2". */
static void read_tasks(const char *text, Hosts *hosts)
{
    for (int i = 0; text && i < hosts->count; text = strchr(text, ',')) {
        char *end = NULL;
        const int tasks = (int)strtol(text + (*text == ','), &end, 10);
        long times = strncmp(end, "(x", 2) == 0 ? strtol(end + 2, &end, 10) : 1;
        for (; times > 0 && i < hosts->count; times--)
            hosts->host[i++].slots = tasks;
        text = end;
    }
}

Status allocation_read(Hosts *hosts, Error *error)
{
    if (environment_number("SLURM_JOB_NUM_NODES", 0) < 2)
        return STATUS_OK;
    /* NOLINTNEXTLINE(cert-env33-c): the command is a constant */
    FILE *names = popen("scontrol show hostnames", "re");
    if (!names)
        return file_failure("scontrol", "start", error);
    Status status = STATUS_OK;
    for (char name[HOST_TEXT]; status == STATUS_OK && fscanf(names, "%255s", name) == 1;)
        status = hosts_add(hosts, name, 1, error);
    pclose(names);
    read_tasks(getenv("SLURM_TASKS_PER_NODE"), hosts);
    return status;
}

static void set_both(const char *variable, const char *older_name, const char *value)
{
    setenv(variable, value, true);
    setenv(older_name, value, true);
}

Status allocation_leave_out_lost(const Hosts *hosts, Error *error)
{
    const size_t size = (size_t)hosts->count * (HOST_TEXT + 1);
    AUTO_FREE char *names = allocate(2, size, error);
    if (!names)
        return error->status;
    char *tasks = names + size, *names_end = names, *tasks_end = tasks;
    int left = 0;
    for (const Host *host = hosts->host; host < hosts->host + hosts->count; host++) {
        if (host->lost)
            continue;
        names_end += sprintf(names_end, "%s%s", left ? "," : "", host->name);
        tasks_end += sprintf(tasks_end, "%s%d", left ? "," : "", host->slots);
        left++;
    }
    if (left == hosts->count)
        return STATUS_OK;
    set_both("SLURM_JOB_NODELIST", "SLURM_NODELIST", names);
    setenv("SLURM_TASKS_PER_NODE", tasks, true);
    set_both("SLURM_JOB_NUM_NODES", "SLURM_NNODES", path_of("%d", left).text);
    set_both("SLURM_NTASKS", "SLURM_NPROCS", path_of("%d", hosts_slots(hosts)).text);
    return STATUS_OK;
}
