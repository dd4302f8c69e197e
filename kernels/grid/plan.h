/* Reads any model's declaration and its plan: the slots and stages that make up a time step. */
#pragma once

#include "kernels/base/error.h"

#include <curlew/model.h>

/* The position of a parameter, or -1. */
int model_parameter(const CurlewModel *model, const char *name);

int model_field_count(const CurlewModel *model);
int quantity_count(const CurlewQuantity *list);

/* Has the model make its plan, and checks that the plan is well formed. */
Status model_plan(const CurlewModel *model, const CurlewSetup *setup, CurlewPlan *plan,
                  Error *error);

/* The widest stencil of any stage: no shard may be thinner than this. */
int plan_radius(const CurlewPlan *plan);

/* Sets of slots, a bit for each. */
typedef uint32_t Slots;

static inline bool slots_have(Slots set, int slot)
{
    return set >> slot & 1;
}

Slots stage_reads(const CurlewStage *stage);
Slots stage_reads_nearby(const CurlewStage *stage);
Slots stage_writes(const CurlewStage *stage);

/* The union of one of those over a list of stages, and over the whole plan. */
Slots stages_slots(const CurlewStages *list, Slots (*of)(const CurlewStage *));
Slots plan_slots(const CurlewPlan *plan, Slots (*of)(const CurlewStage *));

Slots plan_on_faces(const CurlewPlan *plan);

/* The slots whose input passes the gate, and the slot of cell_status or -1. */
Slots plan_gated(const CurlewPlan *plan);
int plan_status_slot(const CurlewPlan *plan);

/* The solver that the plan's stages name, or NULL. */
const char *plan_solver(const CurlewPlan *plan);
