/* Moves a back end to a GPU if parallel.device allows it. */
#include "src/engine/device.h"

#include "src/config/compile.h"
#include "src/solvers/solver.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The rank's number on its host, which unlike its shard is the same in every epoch. */
static int local_rank(const Team *team)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                            "SLURM_LOCALID"};
    for (size_t i = 0; team->comm != MPI_COMM_NULL && i < sizeof variables / sizeof *variables;
         i++) {
        const char *text = getenv(variables[i]);
        if (text)
            return (int)(strtoul(text, NULL, 10) & INT32_MAX);
    }
    return team->route ? team->route[team->shard] : team->shard;
}

static Status read_image(const char *path, void **code, Error *error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return file_failure(path, "open", error);
    struct stat about;
    Status status = fstat(fd, &about) == 0 ? STATUS_OK : file_failure(path, "read", error);
    if (status == STATUS_OK) {
        *code = allocate(1, (size_t)about.st_size + 1, error);
        status = *code ? file_read_at(fd, path, *code, about.st_size, 0, error) : error->status;
    }
    close(fd);
    return status;
}

/* A user's model is compiled for CUDA only once there is a GPU to run it. */
static Status open_gpu(const Config *config, const Team *team, Backend *backend, Error *error)
{
    TRY(backend_open_gpu(backend, local_rank(team), error));
    if (!config->code)
        return backend_load_model(backend, NULL, error);
    Path image;
    TRY(compile_model_for_cuda(config->model, config->setup.grid.dims, config->code, backend_nvcc,
                               backend_nvcc_flags, &image, error));
    void *code = NULL;
    const Status status = read_image(image.text, &code, error);
    if (status == STATUS_OK)
        return backend_load_model(backend, code, error);
    free(code);
    return status;
}

bool device_could_solve(const Config *config, const Team *team)
{
    const SolverMethod *method = solver_named(config->plan.solver);
    return method && method->suits_device && method->suits_device(config, team);
}

Status device_choose(const Config *config, Team *team, Backend *backend, Error *why_cpu,
                     Error *error)
{
    const bool required = config->parallel.device == DEVICE_CUDA;
    if (config->parallel.device == DEVICE_CPU || !backend_has_cuda())
        return STATUS_OK;
    if (!required && config->plan.solver && !device_could_solve(config, team)) {
        error_set(why_cpu, STATUS_BAD_INPUT, "its solves would not run on a GPU");
        return STATUS_OK;
    }
    if (config->setup.grid.edges) {
        error_set(why_cpu, STATUS_BAD_INPUT, "a stretched grid does not run on a GPU");
        return STATUS_OK;
    }
    Status status = open_gpu(config, team, backend, error);
    status = team_agree(team, status, error);
    if (status == STATUS_OK)
        return status;
    backend->ops->destroy(backend);
    *backend = backend_on_cpu(backend->arrays, backend->tiler);
    if (status == STATUS_INTERRUPTED)
        return status;
    if (required)
        return error_context(error, "%s: parallel.device: cannot run on cuda", config->path);
    *why_cpu = *error;
    return STATUS_OK;
}
