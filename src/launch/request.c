/* Loads and runs a command's deck, and makes the token that identifies a job. */
#include "src/launch/request.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

Status request_load(const Request *request, Config **config, Error *error)
{
    TRY(config_load(request->deck, request->overrides, request->override, config, error));
    if (request->workload)
        config_make_serial(*config);
    return STATUS_OK;
}

void request_add_words(const Request *request, RequestWords *words, Program *program)
{
    /* mpirun reads some words as its own, wherever they stand. */
    words->deck = path_of("%s%s", strchr("-:", request->deck[0]) ? "./" : "", request->deck);
    PROGRAM_ADD(program, request->workload ? request->workload->command : "run", words->deck.text);
    if (request->resume)
        PROGRAM_ADD(program, "--resume");
    if (request->force)
        PROGRAM_ADD(program, "--force");
    if (request->restart) {
        words->restart = path_of("--restart=%s", request->restart);
        PROGRAM_ADD(program, words->restart.text);
    }
    for (int i = 0; i < request->overrides; i++)
        PROGRAM_ADD(program, request->override[i]);
}

Status request_execute(const Request *request, const Config *config, const JobOptions *options,
                       bool *reports, Error *error)
{
    if (!request->workload)
        return job_run(config, options, reports, error);
    *reports = team_of(options->comm).shard == 0;
    return request->workload->execute(config, request->overrides, request->override, options,
                                      error);
}

void token_make(char token[TOKEN_TEXT])
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t unique = 0;
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) != sizeof unique)
        unique = (uint64_t)getpid();
    snprintf(token, TOKEN_TEXT, "%016" PRIx64 "%016" PRIx64,
             (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec, unique);
}
