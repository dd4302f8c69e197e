/* Boundary conditions whose values vary, as they are at one time, for the CPU and for a GPU. */
#pragma once

#include <curlew/common.h>

/* One number for a whole wall, or a table with an entry for each line of cells that meets it. */
typedef struct WallValue {
    bool tabulated;
    double number;
    int64_t at, stride[3]; /* cell i, in global indices, has the entry at + i . stride */
} WallValue;

typedef enum RuleKind {
    RULE_NONE,
    RULE_NEUMANN,
    RULE_DIRICHLET,
    RULE_ROBIN,
    RULE_CONTINUED /* as Dirichlet, but a plain mirror where the value is not finite */
} RuleKind;

typedef struct GhostRule {
    RuleKind kind;
    WallValue value, h;
} GhostRule;

/* Of one slot, by [axis][low, high]. A face with no rule has a plain number in `boundary`. */
typedef struct Conditions {
    CurlewBoundary boundary[3][2];
    GhostRule rule[3][2];
} Conditions;

CURLEW_POINT int64_t wall_entry(const WallValue *value, const int64_t cell[3])
{
    return value->at + cell[0] * value->stride[0] + cell[1] * value->stride[1] +
           cell[2] * value->stride[2];
}

/* The ghost that lies `distance` from its mirror. A value on the wall is its own mirror.
 * Robin takes the mean of the two for the value on the wall, so the mirror's weight stays between
 * that of Neumann and that of Dirichlet, and so does the stable step. */
CURLEW_POINT double ghost_by_rule(const GhostRule *rule, const double *tables, int64_t value_entry,
                                  int64_t h_entry, double distance, double mirror)
{
    const double value = rule->value.tabulated ? tables[value_entry] : rule->value.number;
    if (rule->kind == RULE_NEUMANN)
        return mirror + value * distance;
    if (rule->kind == RULE_ROBIN) {
        const double biot = (rule->h.tabulated ? tables[h_entry] : rule->h.number) * distance;
        return mirror + biot / (1 + biot / 2) * (value - mirror);
    }
    if (rule->kind == RULE_CONTINUED && !isfinite(value))
        return mirror;
    return distance == 0 ? value : 2 * value - mirror;
}
