/* Solves a Poisson problem in a 2-D box that one GPU holds, and sets the vorticity of its walls.
 *
 * -L psi = w, with L the five-point Laplacian, takes cuFFT's transform, a division by L's
 * eigenvalues and the transform back, all in f64. An axis with walls is doubled by an odd mirror
 * image, which holds psi at 0 on them. A channel adds a psi that falls evenly from its low wall;
 * with n nodes across, that wall has h^2 times the mean along it of the sum of (n - j) w[j]. */
#include "kernels/cuda/state.h"

#include "kernels/cuda/poisson.h"

#include <cufft.h>
#include <stdlib.h>

#define CUFFT_FUNCTIONS(F)                                                                         \
    F(cufftPlan2d) F(cufftSetStream) F(cufftExecD2Z) F(cufftExecZ2D) F(cufftDestroy)
#define CUFFT_FILE_OF(major) "libcufft.so." LIBRARY_TEXT(major)

struct Spectral {
    struct {
        CUFFT_FUNCTIONS(LIBRARY_MEMBER)
    } cufft;
    int plans;
    cufftHandle plan[2]; /* forward, backward */
    PoissonLaunch launch;
};

extern const CurlewImage curlew_image_poisson, curlew_image_poisson_single;

static bool check(Gpu *gpu, cufftResult result, const char *call)
{
    if (result != CUFFT_SUCCESS && gpu->failure->status == STATUS_OK)
        error_set(gpu->failure, STATUS_FAILED, "%s: %s failed with cuFFT error %d", gpu->name, call,
                  (int)result);
    return result == CUFFT_SUCCESS;
}

#define CUFFT_CALL(cuda, function, ...)                                                            \
    (gpu_ready(&(cuda)->gpu) &&                                                                    \
     check(&(cuda)->gpu, (cuda)->spectral->cufft.function(__VA_ARGS__), #function))

static const double *upload_eigenvalues(Gpu *gpu, int period, double h)
{
    const size_t bytes = (size_t)period * sizeof(double);
    double *eigenvalue = allocate(1, bytes, gpu->failure), *copy = gpu_allocate(gpu, bytes);
    for (int k = 0; eigenvalue && k < period; k++)
        eigenvalue[k] = pow(2 * sin(M_PI * k / period) / h, 2);
    gpu_upload(gpu, copy, eigenvalue, bytes);
    free(eigenvalue);
    return copy;
}

static int64_t period_of(const Setup *setup, int axis)
{
    return setup->grid.cells[axis] * (axis_is_periodic(setup, axis) ? 1 : 2);
}

static PoissonAxis prepare_axis(CudaState *cuda, int axis)
{
    const Setup *setup = cuda->arrays.setup;
    const double h = setup->grid.spacing[axis];
    PoissonAxis prepared = {(int)setup->grid.cells[axis], (int)period_of(setup, axis),
                            cuda->arrays.stride[axis]};
    prepared.eigenvalue = upload_eigenvalues(&cuda->gpu, prepared.period, h);
    for (int side = 0; side < 2; side++) {
        const CurlewBoundary wall = setup->boundary[0][axis][side];
        const double slope = axis == side ? -wall.value : wall.value;
        if (wall.kind == CURLEW_NO_SLIP)
            prepared.wall[side] = (WallRule){-3 / (h * h), -0.5, 3 * slope / h};
    }
    return prepared;
}

static void prepare_channel(const Setup *setup, double transport, PoissonLaunch *launch)
{
    const int across = axis_is_periodic(setup, 0);
    launch->across = across ? launch->y : launch->x;
    launch->along = across ? launch->x : launch->y;
    launch->squared_spacing = pow(setup->grid.spacing[across], 2);
    launch->transport = (across ? -1 : 1) * transport;
}

bool spectral_prepare(Backend *backend, double transport)
{
    static const char *const names[] = {CUFFT_FUNCTIONS(LIBRARY_NAME) NULL};
    CudaState *cuda = cuda_state(backend);
    Gpu *gpu = &cuda->gpu;
    const Setup *setup = cuda->arrays.setup;
    const int64_t nx = period_of(setup, 0), ny = period_of(setup, 1);
    Error ignored;
    Spectral *spectral = cuda->spectral = allocate(1, sizeof *spectral, &ignored);
    if (!spectral || (nx + 2) * (ny + 2) > 1 << 30 ||
        library_open(CUFFT_FILE_OF(CUFFT_VER_MAJOR), names, &spectral->cufft, &ignored) !=
            STATUS_OK)
        return false;
    PoissonLaunch *launch = &spectral->launch;
    launch->x = prepare_axis(cuda, 0);
    launch->y = prepare_axis(cuda, 1);
    if (is_channel(setup))
        prepare_channel(setup, transport, launch);
    launch->values = gpu_allocate(gpu, (size_t)(nx * ny) * sizeof(double));
    launch->spectrum = gpu_allocate(gpu, (size_t)((nx / 2 + 1) * ny) * sizeof(cufftDoubleComplex));
    launch->line = gpu_allocate(gpu, (size_t)launch->along.cells * CHANNEL_SUMS * sizeof(double));
    launch->wall = gpu_allocate(gpu, CHANNEL_SUMS * sizeof(double));
    GPU_SCOPE(gpu);
    /* cuFFT's first size is that of the slower axis. */
    for (int i = 0; i < 2; i++) {
        spectral->plans += CUFFT_CALL(cuda, cufftPlan2d, &spectral->plan[i], (int)ny, (int)nx,
                                      i == 0 ? CUFFT_D2Z : CUFFT_Z2D);
        (void)CUFFT_CALL(cuda, cufftSetStream, spectral->plan[i], gpu->stream[STREAM_WORK]);
    }
    return true;
}

static PoissonLaunch bind_slots(const CudaState *cuda, const BoxPoisson *problem)
{
    void *const *array = cuda->arrays.array;
    PoissonLaunch launch = cuda->spectral->launch;
    launch.state = array[problem->source];
    launch.psi = array[problem->psi];
    launch.vorticity = problem->vorticity < 0 ? NULL : array[problem->vorticity];
    launch.fluid = problem->fluid < 0 ? NULL : array[problem->fluid];
    launch.forcing = problem->forcing < 0 ? NULL : array[problem->forcing];
    launch.sets_transport = problem->sets_transport;
    return launch;
}

static void run(CudaState *cuda, const char *name, int64_t count, const PoissonLaunch *launch)
{
    cuda_launch(cuda, cuda->arrays.wide ? &curlew_image_poisson : &curlew_image_poisson_single,
                name, count, 1, launch);
}

void spectral_solve(Backend *backend, const BoxPoisson *problem)
{
    CudaState *cuda = cuda_state(backend);
    const cufftHandle *plan = cuda->spectral->plan;
    const PoissonLaunch launch = bind_slots(cuda, problem);
    const int64_t count = (int64_t)launch.x.period * launch.y.period;
    cufftDoubleComplex *spectrum = (cufftDoubleComplex *)launch.spectrum;
    cuda->read_ahead = (ReadAhead){0};
    GPU_SCOPE(&cuda->gpu);
    run(cuda, "extend", count, &launch);
    (void)CUFFT_CALL(cuda, cufftExecD2Z, plan[0], launch.values, spectrum);
    run(cuda, "divide", count, &launch);
    (void)CUFFT_CALL(cuda, cufftExecZ2D, plan[1], spectrum, launch.values);
    if (is_channel(cuda->arrays.setup)) {
        run(cuda, "sum_across", 4 * (int64_t)launch.along.cells, &launch);
        run(cuda, "sum_along", 1, &launch);
    }
    run(cuda, "write_result", box_count(cuda->arrays.patch.box), &launch);
}

void spectral_destroy(CudaState *cuda)
{
    Spectral *spectral = cuda->spectral;
    GPU_SCOPE(&cuda->gpu);
    if (spectral)
        gpu_wait(&cuda->gpu, STREAM_WORK);
    for (int i = 0; spectral && i < spectral->plans; i++)
        check(&cuda->gpu, spectral->cufft.cufftDestroy(spectral->plan[i]), "cufftDestroy");
    free(spectral);
}
