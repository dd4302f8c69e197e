/* Starts a run serially, as an MPI rank, or under the supervisor. */
#include "src/launch/dispatch.h"

#include "src/launch/rank.h"
#include "src/launch/supervisor.h"

#include <sys/stat.h>

static Status run_supervised(Request request, const Config *config, Cluster *cluster, Error *error)
{
    struct stat deck;
    if (stat(request.deck, &deck) == 0 && !S_ISREG(deck.st_mode))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: every rank reads the deck, so it must be a file and not a pipe",
                    request.deck);
    if (request.workers == 0)
        request.workers = 1;
    AUTO(display_clear) Display display = display_open(false);
    return supervise(&request, config, cluster, display_reporter(&display), &display, error);
}

Status dispatch_request(const Request *request, Status so_far, Error *error)
{
    Status status = so_far;
    if (status == STATUS_OK && request->resume && request->force)
        status = FAIL(error, STATUS_BAD_INPUT,
                      "--resume keeps the earlier results and --force deletes them: give only one");
    if (status == STATUS_OK && request->hostfile && request->workers == 0)
        status = FAIL(error, STATUS_BAD_INPUT, "--hostfile needs -n, the number of workers");
    const Environment environment = environment_read();
    if (request->token ||
        (!request->takeover && environment_is_rank(environment, request->workers, &status, error)))
        return rank_run(request, environment, status, error);
    TRY(status);
    /* The agents wait for a new supervisor only briefly, and a deck may be slow to load. */
    AUTO(cluster_close) Cluster cluster = {0};
    if (request->takeover &&
        cluster_take_over(&cluster, request->takeover, request->term, error) != STATUS_OK)
        return STATUS_FAILED;
    AUTO_CONFIG Config *config = NULL;
    TRY(request_load(request, &config, error));
    if (request->workers > 0 || config->parallel.standby > 0)
        return run_supervised(*request, config, &cluster, error);
    return rank_run_alone(request, config, error);
}
