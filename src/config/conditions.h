/* Private to the reader of the section `boundary`: conditions as a deck gives them. */
#pragma once

#include "src/config/reader.h"

/* The kinds of condition go on from CurlewBoundaryKind. */
enum { ROBIN = CURLEW_NO_SLIP + 1, ABSORBING, KINDS };
extern const char *const condition_kinds[KINDS];

/* A value as the deck gives it. `node` is NULL if it does not. */
typedef struct Value {
    const DeckNode *node;
    const char *spelling; /* in the resolved deck */
    double number;        /* 0 unless it is a constant */
    bool varies, uses_fields;
} Value;

typedef struct Condition {
    int kind;
    Value value, h;
} Condition;

typedef enum VelocityKind {
    VELOCITY_NO_SLIP,
    VELOCITY_FREE_SLIP,
    VELOCITY_INFLOW,
    VELOCITY_OUTFLOW,
    VELOCITY_OPEN,
    VELOCITY_PERIODIC,
    VELOCITY_KINDS
} VelocityKind;

/* One condition for all components. */
typedef struct Velocity {
    VelocityKind kind;
    Value of[3];
} Velocity;

typedef struct Face {
    Condition field[MAX_FIELDS];
    Value absorbing;
    Velocity velocity; /* of navier_stokes */
} Face;

/* ---- conditions.c ---- */

/* Lists the conditions that the model takes, and returns their number. */
int kinds_taken(const Config *config, const char *names[KINDS]);

/* `key` gives the range of a constant. */
Status read_wall_value(const Reader *reader, const Key *key, const DeckNode *node, bool may_vary,
                       Value *value);
Status read_condition(const Reader *reader, const DeckNode *node, Condition *condition);

/* A map's only entry, or NULL. An override, as boundary.all.dirichlet=1, replaces the deck's. */
const DeckNode *sole_entry(const DeckNode *map);

const char *spelling_of(Value value);
bool same_value(Value a, Value b);
bool same_condition(const Condition *a, const Condition *b);
void resolve_condition(Deck *deck, DeckNode *parent, const char *key, const Condition *condition);

/* ---- fluid_faces.c: for navier_stokes ---- */

/* Overlays `face` with what the deck gives for it. */
Status read_fluid_face(const Reader *reader, const DeckNode *node, bool is_solid, Face *face);

/* Gives the velocity, the pressure and the eddy viscosity their conditions on finished faces. */
Status apply_velocities(const Reader *reader, Face faces[FACES]);

bool same_fluid_face(const Config *config, const Face *a, const Face *b);
void resolve_fluid_face(const Reader *reader, DeckNode *resolved, const char *key,
                        const Face *face);
