/* Asks the model for its stable time step, with the wall values counted in. */
#include "src/engine/stability.h"

#include "kernels/plan/interface.h"

/* A model's stable step is taken to be on the safe side by this factor. */
static const double MARGIN = 1.25;

double stability_limit(const Config *config, const Setup *setup, const double *magnitude)
{
    double with_walls[MAGNITUDES];
    for (int i = 0; i < MAGNITUDES; i++) {
        with_walls[i] = magnitude[i];
        for (int face = 0; i < config->model->field_count && face < 2 * setup->grid.dims; face++) {
            const CurlewBoundary *boundary = &setup->boundary[i][face / 2][face % 2];
            if (boundary->kind == CURLEW_DIRICHLET)
                with_walls[i] = fmax(with_walls[i], fabs(boundary->value));
        }
    }
    return model_stable_dt(config->model, setup, with_walls);
}

double stability_dt(const Config *config, const double *magnitude)
{
    /* A model with nothing to limit it takes the deck's step, or steps of 1. */
    const float dt = (float)stability_limit(config, &config->setup, magnitude);
    return isfinite(dt) ? fmaxf(dt, 0x1p-126F) : config->time.dt > 0 ? config->time.dt : 1;
}

double stability_longest_dt(const Config *config, const double *magnitude)
{
    const double most = config->time.max_dt;
    return fmin(stability_dt(config, magnitude), most > 0 ? most : INFINITY);
}

bool stability_is_at_risk(const Config *config, double dt, const double *magnitude)
{
    return dt > MARGIN * stability_limit(config, &config->setup, magnitude);
}
