/* Checks the nodes of a Slurm job. Slurm takes minutes to notice that a node is gone, and until
 * then mpirun would wait for it. So each node is asked directly, in a job step of its own: one
 * failure would end a step that spans several. */
#include "src/launch/allocation.h"

#include "io/base/file.h"
#include "src/launch/environment.h"
#include "src/launch/keeper.h"

#include <stdlib.h>
#include <string.h>

/* Prints "node NAME" for each node in order, and then "answer NAME" for each that is there. */
static const char ASK_NODES[] =
    "nodes=$(scontrol show hostnames) && printf 'node %s\\n' $nodes && printf '%s\\n' $nodes | "
    "xargs -P 64 -I @ timeout -s KILL \"$1\" srun --overlap --mpi=none --nodes=1 --ntasks=1 "
    "--nodelist=@ echo answer @";

typedef struct Node {
    char name[HOST_NAME_MAX + 1];
    bool answered;
    int tasks;
} Node;

typedef struct Nodes {
    Node *node;
    int count, capacity;
} Nodes;

static void on_line(void *context, FILE *stream, char *line)
{
    Nodes *nodes = context;
    const char *blank = strchr(line, ' ');
    if (stream != stdout || !blank)
        return;
    if (strncmp(line, "node ", 5) == 0 && nodes->count < nodes->capacity)
        snprintf(nodes->node[nodes->count++].name, sizeof nodes->node->name, "%s", blank + 1);
    else if (strncmp(line, "answer ", 7) == 0)
        for (int i = 0; i < nodes->count; i++)
            nodes->node[i].answered |= strcmp(nodes->node[i].name, blank + 1) == 0;
}

static Status ask(double seconds, Nodes *nodes, Error *error)
{
    const Path timeout = path_of("%g", seconds);
    Program program = {0};
    PROGRAM_ADD(&program, "sh", "-c", ASK_NODES, "sh", timeout.text);
    Keeper keeper;
    TRY(keeper_start(&program, on_line, nodes, &keeper, error));
    while (keeper_listen(&keeper, 1)) {
    }
    keeper_end(&keeper);
    return STATUS_OK;
}

/* Slurm writes 4, 4, 4, 2 as "4(x3),2". */
static void read_tasks(const char *text, Nodes *nodes)
{
    for (int i = 0; text && i < nodes->count; text = strchr(text, ',')) {
        char *end = NULL;
        const int tasks = (int)strtol(text + (*text == ','), &end, 10);
        long times = strncmp(end, "(x", 2) == 0 ? strtol(end + 2, &end, 10) : 1;
        for (; times > 0 && i < nodes->count; times--)
            nodes->node[i++].tasks = tasks;
        text = end;
    }
}

static void set_both(const char *variable, const char *older_name, const char *value)
{
    setenv(variable, value, true);
    setenv(older_name, value, true);
}

static Status remove_lost_nodes(const Nodes *nodes, const NodeCheck *check, Error *error)
{
    const size_t size = (size_t)nodes->count * (sizeof nodes->node->name + 1);
    AUTO_FREE char *names = allocate(2, size, error);
    if (!names)
        return error->status;
    char *tasks = names + size;
    for (const Node *node = nodes->node; node < nodes->node + nodes->count; node++) {
        if (!node->answered)
            continue;
        const char *comma = *names ? "," : "";
        snprintf(names + strlen(names), size - strlen(names), "%s%s", comma, node->name);
        snprintf(tasks + strlen(tasks), size - strlen(tasks), "%s%d", comma, node->tasks);
    }
    set_both("SLURM_JOB_NODELIST", "SLURM_NODELIST", names);
    setenv("SLURM_TASKS_PER_NODE", tasks, true);
    set_both("SLURM_JOB_NUM_NODES", "SLURM_NNODES", path_of("%d", nodes->count - check->lost).text);
    set_both("SLURM_NTASKS", "SLURM_NPROCS", path_of("%d", check->tasks).text);
    return STATUS_OK;
}

static NodeCheck count_answers(const Nodes *nodes)
{
    NodeCheck check = {0};
    for (const Node *node = nodes->node; node < nodes->node + nodes->count; node++) {
        const size_t used = strlen(check.names);
        if (node->answered)
            check.tasks += node->tasks;
        else
            snprintf(check.names + used, sizeof check.names - used, "%s%s",
                     check.lost++ ? ", " : "", node->name);
    }
    return check.tasks > 0 ? check : (NodeCheck){0};
}

Status allocation_check_nodes(double seconds, NodeCheck *check, Error *error)
{
    *check = (NodeCheck){0};
    const int capacity = environment_number("SLURM_JOB_NUM_NODES", 0);
    if (capacity < 2)
        return STATUS_OK;
    /* The step of the launch that was lost can hold its processors for a long time. */
    setenv("SLURM_OVERLAP", "1", false);
    AUTO_FREE Node *all = allocate((size_t)capacity, sizeof *all, error);
    if (!all)
        return STATUS_FAILED;
    Nodes nodes = {all, .capacity = capacity};
    TRY(ask(seconds, &nodes, error));
    read_tasks(getenv("SLURM_TASKS_PER_NODE"), &nodes);
    *check = count_answers(&nodes);
    return check->lost > 0 ? remove_lost_nodes(&nodes, check, error) : STATUS_OK;
}
