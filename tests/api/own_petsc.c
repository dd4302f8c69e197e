/* A program that uses PETSc itself, and starts it before or after a simulation that uses it too.
 * Every rank then prints what it finds of PETSc's settings.
 *
 *     own_petsc before|after [PETSC OPTIONS] */
#include <curlew.h>

#include <petscsys.h>
#include <petscviewer.h>
#include <stdbool.h>

static bool simulate(void)
{
    const CurlewOptions options = {
        .text = "{model: {name: flow, solver: petsc, petsc_options: -ksp_converged_reason -pc_type "
                "jacobi}, grid: {cells: [12, 12]}, initial: {vorticity: x}, time: {steps: 1}}"};
    CurlewSimulation *simulation;
    CurlewError error;
    const bool ran = curlew_create(MPI_COMM_WORLD, &options, &simulation, &error) == CURLEW_OK &&
                     curlew_step(simulation, 1, &error) == CURLEW_OK;
    if (ran)
        curlew_destroy(simulation);
    else
        fprintf(stderr, "%s\n", error.message);
    return ran;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "before") == 0)
        PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    if (!simulate())
        return 1;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    int ranks = 0;
    char type[64] = "unset";
    MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
    PetscCall(PetscOptionsGetString(NULL, NULL, "-pc_type", type, sizeof type, NULL));
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "%d ranks\n", ranks));
    PetscCall(PetscViewerASCIIPrintf(PETSC_VIEWER_STDOUT_SELF, "pc_type %s\n", type));
    PetscCall(PetscFinalize());
    return MPI_Finalize();
}
