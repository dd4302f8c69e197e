/* gpu_check: tests and times the CUDA back end without MPI, on a GPU or on the stand-in driver. */
#include "rig.h"

#include "kernels/base/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Status name_device(Error *error)
{
    static Rig rig;
    const Status status =
        rig_create(&rig, cases, PRECISION_SINGLE, (Shape){1, {8, 1, 1}}, 0, error);
    if (status == STATUS_OK)
        printf("device: %s; CPU kernels: plain and %s\n", rig.backend.device_name,
               cpu_isa_name(cpu_best_isa()));
    rig_destroy(&rig);
    return status;
}

static Status check(const char *part, const char *argument, const char *rows, Error *error)
{
    const long long number = argument ? strtoll(argument, NULL, 10) : 0;
    if (strcmp(part, "ring") == 0 && number > 0 && number <= 64)
        return exchange_between_gpus((int)number, error); /* CUDA must not start before a fork */
    if (strcmp(part, "compare") != 0 && (strcmp(part, "speed") != 0 || number < 64))
        return FAIL(error, STATUS_BAD_INPUT,
                    "usage: gpu_check compare [CASE] | ring GPUS | speed CELLS [ROWS]");
    TRY(name_device(error));
    return strcmp(part, "speed") == 0 ? time_all(number, rows, error)
                                      : compare_all(argument, error);
}

int main(int argc, char **argv)
{
    Error error;
    setvbuf(stdout, NULL, _IOLBF, 0);
    const Status status =
        check(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : NULL, argc > 3 ? argv[3] : "", &error);
    if (status != STATUS_OK)
        fprintf(stderr, "gpu_check: %s\n", error.message);
    return (int)status;
}
