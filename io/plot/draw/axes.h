/* Frames, ticks, labels and colour bars. */
#pragma once

#include "io/plot/draw/canvas.h"
#include "io/plot/ticks.h"

typedef struct Axis {
    Range range; /* of the exponents, if it is logarithmic */
    bool log;
    Ticks ticks;
} Axis;

/* These choose as many ticks as fit along `pixels`. */
Axis axis_across(const Canvas *canvas, Range range, bool log, int pixels);
Axis axis_up(const Canvas *canvas, Range range, bool log, int pixels);

/* How far along it a value lies. It is not finite if the axis cannot show the value. */
double axis_share(const Axis *axis, double value);

/* The width of its widest label. */
int axis_widest(const Canvas *canvas, const Axis *axis);

/* Faint lines across the area at the ticks of `up`, and of `across` unless that is NULL. */
void axes_draw_rules(const Canvas *canvas, Area area, const Axis *across, const Axis *up);

/* The frame and the ticks, and under them the name of the axis across. They take 4 ems below the
 * area, and the widest label and 1 em to its left. */
void axes_draw(const Canvas *canvas, Area area, const Axis *across, const Axis *up,
               const char *name);

/* An end is pointed if `values` go beyond it. The point takes an em of room. */
void axes_draw_bar(const Canvas *canvas, Area bar, Scale scale, Range values);
