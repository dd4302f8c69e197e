/* Starts PETSc, and swaps its global settings around each call. */
#include "src/solvers/multigrid/session.h"

#include <stdlib.h>

static void finish_mpi(void)
{
    int finished = 0;
    MPI_Finalized(&finished);
    if (!finished)
        MPI_Finalize();
}

/* PETSc starts on this process alone, since other ranks may never come here. A program that embeds
 * Curlew then finds PETSC_COMM_WORLD as PETSc would have set it. */
static PetscErrorCode start_petsc(void)
{
    PetscBool started = PETSC_FALSE;
    int has_mpi = 0, provided = 0;
    MPI_Initialized(&has_mpi);
    if (!has_mpi) { /* a run without a launcher has none yet, and PETSc needs one */
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
        atexit(finish_mpi);
    }
    PetscCall(PetscInitialized(&started));
    if (started)
        return 0;
    static char *words[] = {"curlew", "-no_signal_handler", "-skip_petscrc", NULL};
    MPI_Comm world = PETSC_COMM_WORLD == MPI_COMM_NULL ? MPI_COMM_WORLD : PETSC_COMM_WORLD;
    PETSC_COMM_WORLD = MPI_COMM_SELF;
    PetscCall(PetscInitializeNoPointers(3, words, NULL, NULL));
    PETSC_COMM_WORLD = world;
    return 0;
}

static PetscErrorCode insert_options(void *options)
{
    return PetscOptionsInsertString(NULL, options);
}

Status session_open(Session *session, const char *options, bool quiet, Error *error)
{
    if (start_petsc() || PetscOptionsCreate(&session->options))
        return FAIL(error, STATUS_FAILED, "PETSc did not start");
    if (quiet)
        session->nowhere = fopen("/dev/null", "we");
    session->has_options = options && options[0];
    return session->has_options ? session_run(session, insert_options, (void *)options, error)
                                : STATUS_OK;
}

void session_close(Session *session)
{
    if (session->options)
        (void)PetscOptionsDestroy(&session->options);
    if (session->nowhere)
        fclose(session->nowhere);
}

static PetscErrorCode note_error(MPI_Comm comm, int line, const char *function, const char *file,
                                 PetscErrorCode code, PetscErrorType type, const char *message,
                                 void *context)
{
    (void)comm, (void)line, (void)file, (void)type;
    Error *first = context;
    if (first->status == STATUS_OK && code == PETSC_ERR_USER_INPUT)
        error_set(first, STATUS_FAILED, "%s", message ? message : "");
    else if (first->status == STATUS_OK)
        error_set(first, STATUS_FAILED, "PETSc's %s says: %s", function, message ? message : "");
    return code;
}

static void print_to(FILE *stream)
{
    if (stream == PETSC_STDOUT)
        return;
    PETSC_STDOUT = stream;
    (void)PetscViewerASCIISetFILE(PETSC_VIEWER_STDOUT_SELF, stream);
}

Status session_run(Session *session, SessionWork *work, void *context, Error *error)
{
    MPI_Comm world = PETSC_COMM_WORLD;
    FILE *out = PETSC_STDOUT;
    PETSC_COMM_WORLD = MPI_COMM_SELF;
    (void)PetscPushErrorHandler(note_error, &session->error);
    (void)PetscOptionsPush(session->options);
    print_to(session->nowhere ? session->nowhere : out);
    const PetscErrorCode code = work(context);
    print_to(out);
    (void)PetscOptionsPop();
    (void)PetscPopErrorHandler();
    PETSC_COMM_WORLD = world;
    if (!code)
        return STATUS_OK;
    if (code != PETSC_ERR_MEM && session->has_options)
        return FAIL(error, STATUS_BAD_INPUT, "model.petsc_options: %s", session->error.message);
    return FAIL(error, STATUS_FAILED, "%s (code %d)", session->error.message, (int)code);
}

PetscErrorCode session_unused_option(char *name, size_t size)
{
    PetscInt count = 0;
    char **names = NULL, **values = NULL;
    PetscCall(PetscOptionsLeftGet(NULL, &count, &names, &values));
    snprintf(name, size, "%s", count > 0 ? names[0] : "");
    return PetscOptionsLeftRestore(NULL, &count, &names, &values);
}
