/* What navier_stokes measures: its history, and the rates that limit its step. Squares are summed
 * over the faces and edges where their values lie, in the form that the scheme conserves.
 * navier_stokes.h includes this after its equations. */
#pragma once

enum { HELD_AXES = (HELD & 1) + (HELD >> 1 & 1) + (HELD >> 2 & 1) };
enum {
    ENERGY,
    ENSTROPHY,
    DISSIPATION,
    DIVERGENCE,
    FORCE,
    LEAK = FORCE + SOLID * DIMS,
    MEAN_DRIVE = LEAK + SOLID,
    TOTAL = MEAN_DRIVE + HELD_AXES,
    FASTEST = TOTAL + TOTALS,
    SPEEDING,
    COVERED,
    UNCOVERED_INFLOW,
    LOWEST_LEVEL
};

#define FORCE_ALONG(axis) {"force_" #axis, "force on the solid along " #axis, CURLEW_INTEGRAL},
#define DRIVE_ALONG(axis)                                                                          \
    {"drive_" #axis, "-dp/d" #axis " that holds the bulk velocity", CURLEW_MAXIMUM},
#define TOTAL_OF(label) {"total_" #label, "integral of " #label " in the fluid", CURLEW_INTEGRAL},
/* clang-format off */
static const CurlewQuantity quantities[] = {
    {"energy", "integral of |u|^2 / 2", CURLEW_INTEGRAL},
    {"enstrophy", "integral of |curl u|^2 / 2", CURLEW_INTEGRAL},
    {"dissipation", "the rate at which viscosity takes energy", CURLEW_INTEGRAL},
    {"divergence", "largest |div u|", CURLEW_MAXIMUM},
#if SOLID
    FORCE_ALONG(x) FORCE_ALONG(y)
#if DIMS == 3
    FORCE_ALONG(z)
#endif
    {"leak", "largest velocity inside the solid", CURLEW_MAXIMUM},
#endif
#if HELD & 1
    DRIVE_ALONG(x)
#endif
#if HELD & 2
    DRIVE_ALONG(y)
#endif
#if HELD & 4
    DRIVE_ALONG(z)
#endif
    EACH_TOTAL_NAME(TOTAL_OF)
    {"fastest", "1 over the longest stable step", CURLEW_MAXIMUM, true},
    {"speeding", "how fast the forces can raise that", CURLEW_MAXIMUM, true},
#if SOLID
    {"covered", "1 if the solid covers a face of a cell", CURLEW_MAXIMUM, true},
    {"uncovered_inflow", "1 if fluid is next to an inflow", CURLEW_MAXIMUM, true},
    {"lowest_level", "of the level set", CURLEW_MINIMUM, true},
#endif
    {NULL}};
/* clang-format on */

CURLEW_POINT real square(real a)
{
    return a * a;
}

CURLEW_POINT void measure_flow(CurlewPoint p)
{
    real speeds = 0, turning = 0, straining = 0;
    EACH_AXIS (c) {
        speeds += square(curlew_get(p, U + c)) + square(curlew_along(p, U + c, c, -1));
        straining = curlew_fma(8, square(gradient(p, c, c, here())), straining);
        EACH_AXIS (a) {
            CURLEW_UNROLL
            for (int edge = 0; edge < 4 * (c < a); edge++) {
                const real one = gradient(p, c, a, edge_of(c, a, edge));
                const real other = gradient(p, a, c, edge_of(c, a, edge));
                turning = curlew_fma(one - other, one - other, turning);
                straining = curlew_fma(one + other, one + other, straining);
            }
        }
    }
    const real viscosity = curlew_number(p, VISCOSITY) + (SUBGRID ? curlew_get(p, EDDY) : 0);
    curlew_put(p, ENERGY, (real)0.25 * speeds);
    curlew_put(p, ENSTROPHY, (real)0.125 * turning);
    curlew_put(p, DISSIPATION, (real)0.25 * viscosity * straining);
    curlew_put(p, DIVERGENCE, curlew_abs(divergence(p, U)));
}

/* The force on the solid is the momentum that enters the volumes next to it from the rest of the
 * fluid. Those volumes are thin and slow, so what they keep of it is of second order. */
CURLEW_POINT real force_on_solid(CurlewPoint p, int c)
{
    const real drive = is_held(c) ? curlew_get(p, DRIVE + c) : 0;
    real sum = deck_force(p, c) + drive;
    bool is_next_to_it = false;
    EACH_AXIS (a)
        EACH_SIDE (side) {
            const Offset o = side_of(c, a, side);
            const real flux = momentum_flux(p, c, a, o, true) + (a == c ? at(p, P, o) : 0);
            const bool is_solid = is_in_solid(p, U + c, neighbour(here(), a, side));
            sum += curlew_select(is_solid, 0, -outward(side) * flux * inverse_extent(p, c, a));
            is_next_to_it |= is_solid;
        }
    const real force =
        curlew_select(is_in_solid(p, U + c, here()), drive,
                      curlew_select(is_next_to_it & !is_on_wall(p, c, here()), sum, 0));
    return force * (curlew_inverse_width(p, c, 0) / inverse_extent(p, c, c));
}

CURLEW_POINT void measure_solid(CurlewPoint p)
{
    real leak = 0;
    bool is_covered = false, is_at_inflow = false;
    EACH_AXIS (c) {
        const bool is_inside = is_in_solid(p, U + c, here()) & !is_on_wall(p, c, here());
        curlew_put(p, FORCE + c, force_on_solid(p, c));
        leak = curlew_max(leak, curlew_select(is_inside, curlew_abs(curlew_get(p, U + c)), 0));
        is_covered |= is_inside;
        EACH_SIDE (side)
            is_at_inflow |=
                has_face(INFLOWS, c, side) && is_on_side(p, c, side, face_of(here(), c, side));
    }
    curlew_put(p, LEAK, leak);
    curlew_put(p, COVERED, curlew_select(is_covered, 1, 0));
    curlew_put(p, UNCOVERED_INFLOW, curlew_select(is_at_inflow & !is_in_solid(p, P, here()), 1, 0));
    curlew_put(p, LOWEST_LEVEL, level(p, P, here()));
}

/* The substeps are stable out to sqrt(3) along the imaginary axis and 2.51 along the real one, and
 * on the line between. A bounded scalar stays so while a cell gives away less than it has. */
#define PER_CROSSING ((real)(BOUNDED ? 2 : 1 / 1.732))
#define PER_REACTION ((real)(SOLID ? 4 : 1)) /* with no trial steps, this must be accurate too */
#define PER_DIFFUSION ((real)(BOUNDED ? 3 : 4 / 2.51))

CURLEW_POINT void measure_rates(CurlewPoint p)
{
    const real viscosity = curlew_number(p, VISCOSITY);
    real diffusivity = 0, crossing = PER_REACTION * deck_reaction(p, 0), diffusing = 0,
         speeding = 0;
    EACH_SCALAR (s)
        diffusivity = curlew_max(diffusivity, curlew_number(p, DIFFUSIVITY + s));
    EACH_AXIS (a) {
        const real per_width = curlew_inverse_width(p, a, 0);
        const real speed =
            curlew_max(curlew_abs(curlew_get(p, U + a)), curlew_abs(curlew_along(p, U + a, a, -1)));
        crossing = curlew_fma(speed, per_width, crossing);

        const real molecular = curlew_max(IMPLICIT && a == LAST ? 0 : viscosity,
                                          SCALARS_ARE_IMPLICIT && a == LAST ? 0 : diffusivity);
        const real per_distance =
            curlew_max(curlew_inverse_distance(p, a, -1), curlew_inverse_distance(p, a, 0));
        diffusing = curlew_fma(SUBGRID ? molecular + 2 * curlew_get(p, EDDY) : molecular,
                               per_width * curlew_max(per_width, per_distance), diffusing);

        /* The part of a force that the pressure holds back adds no speed. */
        const real force = deck_force(p, a);
        const real net = curlew_min(curlew_abs(force), curlew_abs(force + pressure_force(p, a)));
        const bool moves = !is_on_wall(p, a, here()) & !is_in_solid(p, U + a, here());
        speeding = curlew_fma(curlew_select(moves, net, 0), per_width, speeding);
    }
    curlew_put(p, FASTEST, curlew_fma(PER_CROSSING, crossing, PER_DIFFUSION * diffusing));
    curlew_put(p, SPEEDING, PER_CROSSING * speeding);
}

CURLEW_POINT void measure_at(CurlewPoint p)
{
    measure_flow(p);
    measure_rates(p);
    if (SOLID)
        measure_solid(p);
    int column = MEAN_DRIVE;
    EACH_AXIS (c)
        if (is_held(c))
            curlew_put(p, column++, curlew_get(p, DRIVE + c));
    EACH_SCALAR (s)
        if (s < TOTALS)
            curlew_put(p, TOTAL + s,
                       curlew_select(is_in_solid(p, SCALAR, here()), 0, curlew_get(p, SCALAR + s)));
}
CURLEW_MEASURE(measure, measure_at(p))
