/* What the files of the drawing module call in each other. */
#pragma once

#include "io/plot/draw/canvas.h"

PictureWriter draw_figure, draw_chart;

/* The contours and the arrows, if the figure has any. */
void draw_overlays(const Canvas *canvas, Area area, const Figure *figure);

/* The legend stands in a column, whose top left corner is given. */
Area legend_area(const Canvas *canvas, const Chart *chart, int x, int y);
void draw_legend(const Canvas *canvas, const Chart *chart, Area area);

/* A curve and an event are drawn as the legend shows them. An event's sign stands on `y`. */
void use_pen(const Canvas *canvas, Pen pen, double width);
Colour mark_colour(MarkKind kind);
void draw_mark_sign(const Canvas *canvas, MarkKind kind, double x, double y);
