/* Numerical building blocks, which the models that Curlew writes from typed equations use. */
#ifndef CURLEW_SCHEMES_H
#define CURLEW_SCHEMES_H

#include <curlew/model2.h>

/* The index of the cell in the whole grid, along an axis that is not periodic. */
CURLEW_POINT real curlew_cell(CurlewPoint p, int axis)
{
    return (real)(p.block->first[axis] + p.index[axis]);
}

/* A leapfrog step of u_tt = acceleration - damping u_t. The damping is centred in time, so it does
 * not limit the step. */
CURLEW_POINT void curlew_damped_leapfrog(CurlewPoint p, int field, int previous, real acceleration,
                                         real damping)
{
    curlew_claim(p, CURLEW_IS_PREVIOUS, previous, field);
    const bool first = p.leap[1] > 0; /* `previous` then holds u_t */
    const real u = curlew_get(p, field), before = curlew_get(p, previous);
    const real of_u = first ? 0 : p.leap[0], of_before = first ? p.leap[1] : -p.leap[0];
    const real kept = 1 / curlew_fma(p.dt / 2, damping, 1);
    const real coasted =
        curlew_fma(curlew_fma(of_before, before, of_u * u), kept, first ? u : before);
    curlew_put(p, field, curlew_fma(kept * p.leap[2], acceleration, coasted));
}

/* The value on the face between b and c, from b's slope with van Leer's central limiter. */
CURLEW_POINT real curlew_slope(real a, real b, real c)
{
    const real below = b - a, above = c - b, centred = (real)0.25 * (c - a);
    const real least = curlew_min(curlew_min(below, above), centred);
    const real most = curlew_max(curlew_max(below, above), centred);
    return b + (curlew_max(least, 0) + curlew_min(most, 0));
}

/* Within an eighth of 1 / x, for a normal x above 0, with no division. */
CURLEW_POINT real curlew_rough_inverse(real x)
{
    return curlew_real_of(2 * curlew_bits_of(1) - curlew_bits_of(x));
}

CURLEW_POINT real curlew_roughness(real slope, real bend)
{
    return curlew_fma((real)(13.0 / 3) * bend, bend, curlew_fma(slope, slope, CURLEW_TINY));
}

/* The square of a roughness in this unit, which is never so small that a product underflows. */
CURLEW_POINT real curlew_share(real roughness, real unit)
{
    const real share = curlew_fma(roughness, unit, (real)1e-6);
    return share * share;
}

/* The value on the face between c and d, to fifth order where the values are smooth: WENO-Z with
 * the power 2, of Borges, Carmona, Costa and Don (2008). Each roughness is a share of their sum, so
 * the weights do not depend on the units. */
CURLEW_POINT real curlew_weno(real a, real b, real c, real d, real e)
{
    const real ab = b - a, bc = c - b, cd = d - c, de = e - d;
    const real bend0 = bc - ab, bend1 = cd - bc, bend2 = de - cd;
    const real rough0 = curlew_roughness(curlew_fma(2, bc, bend0), bend0);
    const real rough1 = curlew_roughness(bc + cd, bend1);
    const real rough2 = curlew_roughness(curlew_fma(-2, cd, bend2), bend2);
    const real unit = curlew_rough_inverse(rough0 + rough1 + rough2);
    const real share0 = curlew_share(rough0, unit), share1 = curlew_share(rough1, unit),
               share2 = curlew_share(rough2, unit), jump = (rough0 - rough2) * unit;
    const real left = curlew_fma(jump, jump, share0) * (share1 * share2);
    const real middle = curlew_fma(jump, jump, share1) * (share0 * share2);
    const real right = curlew_fma(jump, jump, share2) * (share0 * share1);
    /* The three candidates have the ideal weights 1, 6 and 3. */
    const real sides = curlew_fma(left * (real)(2.0 / 3), bend0 - bend1, right * (bend1 - bend2));
    const real weights = curlew_fma(12, middle, curlew_fma(6, right, left + left));
    return curlew_fma((real)(1.0 / 6), curlew_fma(2, cd, bc), c) + sides / weights;
}

/* CURLEW_IMEX is stable for a wave that the implicit terms damp at the rate d, and that the others
 * turn or damp at the rate r, if dt r <= REACH + SHARE dt d. Where the implicit terms feed a wave,
 * -dt d must stay below GROWTH. */
#define CURLEW_IMEX_REACH 1.6
#define CURLEW_IMEX_SHARE 0.72
#define CURLEW_IMEX_GROWTH 0.5

/* An upper bound on the spectral radius of an n by n matrix with no negative entry, for n up to 64.
 * The largest (A v)_i / v_i is one for any positive v (Collatz and Wielandt), and v is moved
 * halfway towards A v until it is close. */
static inline double curlew_spectral_bound(int n, const double *matrix)
{
    double v[64], product[64], best = INFINITY;
    for (int i = 0; i < n; i++)
        v[i] = 1;
    for (int pass = 0; pass < 40 && best > 0; pass++) {
        double bound = 0;
        for (int i = 0; i < n; i++) {
            product[i] = 0;
            for (int j = 0; j < n; j++)
                product[i] += matrix[i * n + j] * v[j];
            bound = product[i] <= bound * v[i] ? bound : product[i] / v[i];
        }
        best = bound >= best ? best : bound;
        for (int i = 0; i < n && best > 0; i++)
            v[i] = sqrt(v[i]) * sqrt(product[i] / bound + 1e-6 * v[i]);
    }
    return best;
}

/* ---- The stable step of equations with implicit terms or elliptic fields ----
 *
 * A wave has the wavenumber s, as a share of the grid's highest, and minus the Laplacian multiplies
 * it by lambda. */

enum { CURLEW_ORDERS = 2 * CURLEW_MAX_DEGREE + 1 };

/* A wave in one field changes an equation by at most the sum of order[m] s^m. */
typedef struct CurlewCoupling {
    double order[CURLEW_ORDERS];
} CurlewCoupling;

/* The terms that a field is solved for multiply it by at least the sum of power[m] lambda^m. */
typedef struct CurlewSymbol {
    double power[CURLEW_MAX_DEGREE + 1];
    bool is_elliptic;
} CurlewSymbol;

typedef struct CurlewWaves {
    const CurlewGrid *grid;
    int n;                          /* fields, up to 64 */
    const CurlewCoupling *jacobian; /* [equation][field] */
    const CurlewSymbol *symbol;
    double reach;        /* the most that a step times an explicit rate may be */
    bool is_anisotropic; /* some derivatives of even order are no powers of the Laplacian */
} CurlewWaves;

/* Whether the matrix of what each equation withstands, less what acts on it, has positive pivots.
 * That is so just if the spectral radius of their quotient is below 1. A derivative along one axis
 * can come up to its bound sooner than s tells, by the factor `steep`. */
static inline bool curlew_wave_is_stable(const CurlewWaves *waves, double dt, double s,
                                         double lambda, double steep)
{
    const int n = waves->n;
    const double along_axis = steep * s < 1 ? steep * s : 1;
    double matrix[64 * 64], weight[CURLEW_ORDERS], even = 1, any = 1;
    for (int m = 0; m < CURLEW_ORDERS; m++, even *= s, any *= along_axis)
        weight[m] = m % 2 || waves->is_anisotropic ? any : even;
    for (int i = 0; i < n; i++) {
        const CurlewSymbol *symbol = &waves->symbol[i];
        double damping = 0;
        for (int m = CURLEW_MAX_DEGREE; m >= 0; m--)
            damping = damping * lambda + symbol->power[m];
        if (-dt * damping > CURLEW_IMEX_GROWTH)
            return false;
        const bool is_removed = symbol->is_elliptic && (s == 0 || damping == 0);
        for (int j = 0; j < n; j++) {
            matrix[i * n + j] = 0;
            for (int m = 0; m < CURLEW_ORDERS && !is_removed; m++)
                matrix[i * n + j] -= waves->jacobian[i * n + j].order[m] * weight[m];
        }
        matrix[i * n + i] += is_removed ? 1
                             : symbol->is_elliptic
                                 ? damping
                                 : waves->reach / dt + CURLEW_IMEX_SHARE * damping;
    }
    for (int k = 0; k < n; k++) {
        if (!(matrix[k * n + k] > 0))
            return false;
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n && matrix[i * n + k] != 0; j++)
                matrix[i * n + j] -= matrix[i * n + k] / matrix[k * n + k] * matrix[k * n + j];
    }
    return true;
}

/* Tries waves from the shortest down to a quarter wave in the box, and then a uniform change. */
static inline bool curlew_waves_are_stable(const CurlewWaves *waves, double dt)
{
    double highest = 0, widest = 0, longest = 0;
    for (int axis = 0; axis < waves->grid->dims; axis++) {
        const double h = waves->grid->spacing[axis], length = h * (double)waves->grid->cells[axis];
        highest += 4 / (h * h);
        widest = h > widest ? h : widest;
        longest = length > longest ? length : longest;
    }
    const double steep = sqrt(highest) * widest;
    for (double s = 1; s * s * highest * longest * longest > 2; s *= 0.85)
        if (!curlew_wave_is_stable(waves, dt, s, s * s * highest, steep))
            return false;
    return curlew_wave_is_stable(waves, dt, 0, 0, steep);
}

/* The longest step at which all waves are stable, to within 0.1%. It may be 0 or infinite. */
static inline double curlew_waves_dt(const CurlewWaves *waves)
{
    double stable = 1e-36, unstable = 1e24;
    if (curlew_waves_are_stable(waves, unstable))
        return INFINITY;
    if (!curlew_waves_are_stable(waves, stable))
        return 0;
    while (unstable > 1.001 * stable) {
        const double middle = sqrt(stable * unstable);
        *(curlew_waves_are_stable(waves, middle) ? &stable : &unstable) = middle;
    }
    return stable;
}

/* Whether implicit terms of this degree, whose factors are all numbers, feed the shortest waves. */
static inline bool curlew_runs_backwards(const CurlewSolve *terms, int degree)
{
    bool backwards = false;
    for (int axis = 0; axis < 3; axis++) {
        const bool has_k = terms->k[0].number || terms->k[1].number || terms->k[2].number;
        double damping = terms->lap[degree - 1].number * (terms->capacity.number < 0 ? -1 : 1);
        for (int power = 0; power < degree; power++)
            damping *= has_k ? -terms->k[axis].number : -1;
        backwards |= damping < 0;
    }
    return backwards;
}

#endif
