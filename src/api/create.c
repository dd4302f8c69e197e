/* The calls of curlew.h that create, finish and destroy a simulation. */
#include "src/api/simulation.h"

#include "io/base/text.h"
#include "kernels/base/cpu.h"
#include "src/output/output.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static_assert(CURLEW_FAILED == (int)STATUS_FAILED && CURLEW_BAD_INPUT == (int)STATUS_BAD_INPUT &&
                  CURLEW_UNSTABLE == (int)STATUS_UNSTABLE && CURLEW_STOPPED == (int)STATUS_STOPPED,
              "the public statuses are the library's");

const char *curlew_version(void)
{
    return CURLEW_VERSION;
}

int curlew_abi_version(void)
{
    return CURLEW_ABI_VERSION;
}

static bool mpi_is_running(void)
{
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

static void pass_on_warning(void *context, Tone tone, const char *text)
{
    const CurlewSimulation *simulation = context;
    if (tone == TONE_WARNING && simulation->warn)
        simulation->warn(simulation->context, text);
}

static void add_diagnostic(void *context, int column, const char *name)
{
    CurlewSimulation *simulation = context;
    if (column >= CLOCK_COLUMNS)
        simulation->diagnostic[simulation->diagnostics++] = strdup(name);
}

static Status name_diagnostics(CurlewSimulation *simulation, Error *error)
{
    const Config *config = simulation->config;
    simulation->diagnostic = allocate((size_t)history_columns(config), sizeof(char *), error);
    if (!simulation->diagnostic)
        return STATUS_FAILED;
    history_list_columns(config, add_diagnostic, simulation);
    for (int i = 0; i < simulation->diagnostics; i++)
        if (!simulation->diagnostic[i])
            return FAIL(error, STATUS_FAILED, "out of memory for the names of the diagnostics");
    return STATUS_OK;
}

static Status load_deck(CurlewSimulation *simulation, const CurlewOptions *options, Error *error)
{
    if (!options || (!options->deck && !options->text))
        return FAIL(error, STATUS_BAD_INPUT, "the options need a deck's path or its text");
    if ((unsigned)options->output > CURLEW_OUTPUT_FORCE)
        return FAIL(error, STATUS_BAD_INPUT, "the options' output is not a CurlewOutput");
    int count = 0;
    while (options->overrides && options->overrides[count])
        count++;
    char *const *words = (char *const *)options->overrides;
    TRY(options->text ? config_parse(options->deck ? options->deck : "deck", options->text, count,
                                     words, &simulation->config, error)
                      : config_load(options->deck, count, words, &simulation->config, error));
    for (int parameter = 0; parameter < MAX_PARAMETERS; parameter++)
        simulation->config->input[parameter].feed = &simulation->feed[parameter];
    simulation->warn = options->warn;
    simulation->context = options->context;
    simulation->options.no_folder = options->output == CURLEW_OUTPUT_NONE;
    simulation->options.embedded = true;
    simulation->options.resume = options->output == CURLEW_OUTPUT_RESUME;
    simulation->options.force = options->output == CURLEW_OUTPUT_FORCE;
    simulation->options.token = simulation->options.no_folder ? NULL : simulation->token;
    simulation->options.reporter = (Reporter){pass_on_warning, NULL, simulation};
    TRY(simulation_list_fields(simulation, error));
    return name_diagnostics(simulation, error);
}

/* Ranks with different decks would wait for each other for ever. Paths may differ between hosts. */
static Status agree_on_deck(CurlewSimulation *simulation, Team *team, Error *error)
{
    const Config *config = simulation->config;
    const double facts[] = {(double)box_count(grid_box(&config->setup.grid)),
                            (double)config->time.steps,
                            config->time.end,
                            (double)config->time.check_every,
                            simulation->options.no_folder,
                            (double)cells_bytes(&config->plan.cells),
                            config->model->wide};
    const uint64_t mine =
        checksum_bytes(facts, sizeof facts, checksum_text(config->model->name, 0));
    const double now = cpu_seconds();
    struct {
        uint64_t deck;
        Digest token;
    } leader = {mine, {{checksum_bytes(&now, sizeof now, 0), (uint64_t)getpid()}}};
    TRY(team_broadcast(team, &leader, sizeof leader, error));
    digest_text(leader.token, simulation->token);
    if (leader.deck == mine)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: rank %d has another deck or other options than rank 0", config->path,
                team->shard);
}

static Status begin(CurlewSimulation *simulation, const CurlewOptions *options, Error *error)
{
    Team team = team_of(simulation->options.comm);
    Status status = team_agree(&team, load_deck(simulation, options, error), error);
    if (status == STATUS_OK)
        status = team_agree(&team, agree_on_deck(simulation, &team, error), error);
    team_destroy(&team);
    TRY(status);
    return steered_open(simulation->config, &simulation->options, &simulation->run,
                        &simulation->shard, error);
}

CurlewStatus curlew_create(MPI_Comm comm, const CurlewOptions *options,
                           CurlewSimulation **simulation, CurlewError *error)
{
    Error cause = {0};
    *simulation = NULL;
    if (comm != MPI_COMM_NULL && !mpi_is_running())
        return simulation_outcome(
            FAIL(&cause, STATUS_BAD_INPUT, "a communicator needs MPI_Init to have been called"),
            &cause, error);
    CurlewSimulation *created = allocate(1, sizeof *created, &cause);
    if (!created)
        return simulation_outcome(STATUS_FAILED, &cause, error);
    created->options.comm = MPI_COMM_NULL;
    Status status = STATUS_OK;
    if (comm != MPI_COMM_NULL && MPI_Comm_dup(comm, &created->options.comm) != MPI_SUCCESS)
        status = FAIL(&cause, STATUS_FAILED, "MPI could not duplicate the communicator");
    locale_t callers = text_locale_enter();
    if (status == STATUS_OK)
        status = begin(created, options, &cause);
    text_locale_leave(callers);
    /* The first state is published with the first step, since the caller may write to it before. */
    const bool over = status == STATUS_OK && steered_has_no_steps(created->run);
    const CurlewStatus outcome =
        over ? curlew_step(created, 0, error) : simulation_outcome(status, &cause, error);
    if (outcome == CURLEW_OK)
        *simulation = created;
    else
        curlew_destroy(created);
    return outcome;
}

CurlewStatus curlew_create_fortran(const MPI_Fint *comm, const CurlewOptions *options,
                                   CurlewSimulation **simulation, CurlewError *error)
{
    if (!comm || mpi_is_running())
        return curlew_create(comm ? MPI_Comm_f2c(*comm) : MPI_COMM_NULL, options, simulation,
                             error);
    Error cause;
    *simulation = NULL;
    error_set(&cause, STATUS_BAD_INPUT,
              "the MPI that Curlew was built with is not running; start MPI first, and use the "
              "same MPI library for both");
    return simulation_outcome(STATUS_BAD_INPUT, &cause, error);
}

CurlewStatus curlew_finish(CurlewSimulation *simulation, CurlewError *error)
{
    Error cause = {0};
    Status status = STATUS_OK;
    Steered *run = simulation->run;
    MPI_Comm *comm = &simulation->options.comm;
    const bool can_talk = *comm == MPI_COMM_NULL || mpi_is_running();
    if (run) {
        locale_t callers = text_locale_enter();
        status = can_talk ? steered_stop(run, &cause) : STATUS_OK;
        text_locale_leave(callers);
        simulation->last_clock = curlew_clock(simulation);
        steered_close(run);
        simulation->run = NULL;
    }
    if (*comm != MPI_COMM_NULL && can_talk)
        MPI_Comm_free(comm);
    for (int parameter = 0; parameter < MAX_PARAMETERS; parameter++)
        feed_destroy(&simulation->feed[parameter]);
    return simulation_outcome(status, &cause, error);
}

void curlew_destroy(CurlewSimulation *simulation)
{
    if (!simulation)
        return;
    (void)curlew_finish(simulation, NULL);
    shard_destroy(&simulation->shard);
    device_view_close(&simulation->device_view);
    for (int i = 0; i < simulation->diagnostics; i++)
        free(simulation->diagnostic[i]);
    free((void *)simulation->diagnostic);
    for (int i = 0; i < simulation->fields; i++)
        free(simulation->field[i].name);
    config_free(simulation->config);
    free(simulation);
}
