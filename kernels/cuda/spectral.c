/* The flow model's solve, for a plain box that one GPU holds. It does what streamfunction.c does.
 *
 * -L psi = w, with L the five-point Laplacian, takes cuFFT's transform, a division by L's
 * eigenvalues and the transform back, all in f64. An axis with walls is doubled by an odd mirror
 * image, which holds psi at 0 on them. A channel adds a psi that falls evenly from its low wall;
 * with n nodes across, that wall has h^2 times the mean along it of the sum of (n - j) w[j]. */
#include "kernels/cuda/resident.h"

#include "kernels/cuda/poisson.h"
#include "kernels/models/flow.h"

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

extern const CurlewImage curlew_image_poisson;

static bool check(Gpu *gpu, cufftResult result, const char *call)
{
    if (result != CUFFT_SUCCESS && gpu->failure->status == STATUS_OK)
        error_set(gpu->failure, STATUS_FAILED, "%s: %s failed with cuFFT error %d", gpu->name, call,
                  (int)result);
    return result == CUFFT_SUCCESS;
}

#define CUFFT_CALL(resident, function, ...)                                                        \
    (gpu_ready(&(resident)->gpu) &&                                                                \
     check(&(resident)->gpu, (resident)->spectral->cufft.function(__VA_ARGS__), #function))

static const double *upload_decay(Gpu *gpu, int period, double h)
{
    const size_t bytes = (size_t)period * sizeof(double);
    double *decay = allocate(1, bytes, gpu->failure), *copy = gpu_allocate(gpu, bytes);
    for (int k = 0; decay && k < period; k++)
        decay[k] = pow(2 * sin(M_PI * k / period) / h, 2);
    gpu_upload(gpu, copy, decay, bytes);
    free(decay);
    return copy;
}

static int64_t period_of(const CurlewSetup *setup, int axis)
{
    return setup->grid.cells[axis] * (flow_is_periodic(setup, axis) ? 1 : 2);
}

static PoissonAxis prepare_axis(Resident *resident, int axis)
{
    const CurlewSetup *setup = resident->arrays.setup;
    const double h = setup->grid.spacing[axis];
    PoissonAxis prepared = {(int)setup->grid.cells[axis], (int)period_of(setup, axis),
                            resident->arrays.stride[axis]};
    prepared.decay = upload_decay(&resident->gpu, prepared.period, h);
    for (int side = 0; side < 2; side++) {
        const CurlewBoundary wall = setup->boundary[0][axis][side];
        const double slope = axis == side ? -wall.value : wall.value;
        if (wall.kind == CURLEW_NO_SLIP)
            prepared.wall[side] = (WallRule){-3 / (h * h), -0.5, 3 * slope / h};
    }
    return prepared;
}

static void prepare_channel(const CurlewSetup *setup, PoissonLaunch *launch)
{
    const int across = flow_is_periodic(setup, 0);
    launch->across = across ? launch->y : launch->x;
    launch->along = across ? launch->x : launch->y;
    launch->squared_spacing = pow(setup->grid.spacing[across], 2);
    launch->transport = (across ? -1 : 1) * setup->value[FLOW_TRANSPORT].number;
}

bool spectral_prepare(Backend *backend)
{
    static const char *const names[] = {CUFFT_FUNCTIONS(LIBRARY_NAME) NULL};
    Resident *resident = resident_of(backend);
    Gpu *gpu = &resident->gpu;
    const CurlewSetup *setup = resident->arrays.setup;
    const int64_t nx = period_of(setup, 0), ny = period_of(setup, 1);
    Error ignored;
    Spectral *spectral = resident->spectral = allocate(1, sizeof *spectral, &ignored);
    if (!spectral || (nx + 2) * (ny + 2) > 1 << 30 ||
        library_open(CUFFT_FILE_OF(CUFFT_VER_MAJOR), names, &spectral->cufft, &ignored) !=
            STATUS_OK)
        return false;
    PoissonLaunch *launch = &spectral->launch;
    launch->x = prepare_axis(resident, 0);
    launch->y = prepare_axis(resident, 1);
    if (flow_is_channel(setup))
        prepare_channel(setup, launch);
    launch->values = gpu_allocate(gpu, (size_t)(nx * ny) * sizeof(double));
    launch->spectrum = gpu_allocate(gpu, (size_t)((nx / 2 + 1) * ny) * sizeof(cufftDoubleComplex));
    launch->line = gpu_allocate(gpu, (size_t)launch->along.cells * CHANNEL_SUMS * sizeof(double));
    launch->wall = gpu_allocate(gpu, CHANNEL_SUMS * sizeof(double));
    /* cuFFT's first size is that of the slower axis. */
    for (int i = 0; i < 2; i++) {
        spectral->plans += CUFFT_CALL(resident, cufftPlan2d, &spectral->plan[i], (int)ny, (int)nx,
                                      i == 0 ? CUFFT_D2Z : CUFFT_Z2D);
        (void)CUFFT_CALL(resident, cufftSetStream, spectral->plan[i], gpu->stream[STREAM_WORK]);
    }
    return true;
}

static PoissonLaunch bind_ports(const Resident *resident, const CurlewStage *stage)
{
    const CurlewSetup *setup = resident->arrays.setup;
    float *const *array = resident->arrays.array;
    const SolveUse use = (SolveUse)stage->k[0];
    PoissonLaunch launch = resident->spectral->launch;
    launch.state = array[stage->in[SOLVE_STATE]];
    launch.psi = array[stage->out[SOLVE_PSI]];
    if (stage->outputs < SOLVE_OUTPUTS)
        return launch;
    launch.vorticity = array[stage->out[SOLVE_VORTICITY]];
    if (use == SOLVE_TO_OBSERVE)
        launch.fluid = array[stage->out[SOLVE_FLUID]];
    if (flow_is_channel(setup) && stage->in[SOLVE_FORCING] != stage->in[SOLVE_STATE])
        launch.forcing = array[stage->in[SOLVE_FORCING]];
    launch.sets_transport = use == SOLVE_TO_START || setup->value[FLOW_HOLD_TRANSPORT].number != 0;
    return launch;
}

static void run(Resident *resident, const char *name, int64_t count, const PoissonLaunch *launch)
{
    resident_launch(resident, &curlew_image_poisson, name, count, 1, launch);
}

void spectral_solve(Backend *backend, const CurlewStage *stage)
{
    Resident *resident = resident_of(backend);
    const cufftHandle *plan = resident->spectral->plan;
    const PoissonLaunch launch = bind_ports(resident, stage);
    const int64_t count = (int64_t)launch.x.period * launch.y.period;
    cufftDoubleComplex *spectrum = (cufftDoubleComplex *)launch.spectrum;
    resident->preread = (Preread){0};
    run(resident, "widen", count, &launch);
    (void)CUFFT_CALL(resident, cufftExecD2Z, plan[0], launch.values, spectrum);
    run(resident, "divide", count, &launch);
    (void)CUFFT_CALL(resident, cufftExecZ2D, plan[1], spectrum, launch.values);
    if (flow_is_channel(resident->arrays.setup)) {
        run(resident, "cross_channel", 4 * (int64_t)launch.along.cells, &launch);
        run(resident, "settle_channel", 1, &launch);
    }
    run(resident, "narrow", box_count(resident->arrays.patch.box), &launch);
}

void spectral_destroy(Resident *resident)
{
    Spectral *spectral = resident->spectral;
    if (spectral)
        gpu_wait(&resident->gpu, STREAM_WORK);
    for (int i = 0; spectral && i < spectral->plans; i++)
        check(&resident->gpu, spectral->cufft.cufftDestroy(spectral->plan[i]), "cufftDestroy");
    free(spectral);
}
