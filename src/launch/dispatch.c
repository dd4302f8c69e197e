/* Sends a request to a run without MPI, to a rank, or to the supervisor. */
#include "src/launch/dispatch.h"

#include "src/launch/rank.h"
#include "src/launch/supervisor.h"

#include <sys/stat.h>

static Status run_supervised(Request request, const Config *config, Error *error)
{
    struct stat deck;
    if (stat(request.deck, &deck) == 0 && !S_ISREG(deck.st_mode))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: every rank reads the deck, so it must be a file and not a pipe",
                    request.deck);
    if (request.workers == 0)
        request.workers = 1;
    Display display = display_open(false);
    const Status status = supervise(&request, config, display_reporter(&display), &display, error);
    display_clear(&display);
    return status;
}

Status dispatch_request(const Request *request, Status so_far, Error *error)
{
    Status status = so_far;
    if (status == STATUS_OK && request->resume && request->force)
        status = FAIL(error, STATUS_BAD_INPUT,
                      "--resume keeps the earlier results and --force deletes them: give only one");
    const Environment environment = environment_read();
    if (request->token || environment_is_rank(environment, request->workers, &status, error))
        return rank_run(request, environment, status, error);
    TRY(status);
    Config *config = NULL;
    TRY(request_load(request, &config, error));
    status = request->workers > 0 || config->parallel.standby > 0
                 ? run_supervised(*request, config, error)
                 : rank_run_alone(request, config, error);
    config_free(config);
    return status;
}
