/* Draws a chart's legend, and the pens and signs that it explains. */
#include "io/plot/draw/draw.h"

/* In ems. */
static const double LINE = 1.9, SAMPLE = 2.6, INDENT = 3.3, WIDEST = 32;

void use_pen(const Canvas *canvas, Pen pen, double width)
{
    static const double patterns[DASHES][4] = {
        {0}, {3.5, 3, 3.5, 3}, {0.4, 2.2, 0.4, 2.2}, {5, 2.4, 0.4, 2.4}};
    double dashes[4];
    for (int i = 0; i < 4; i++)
        dashes[i] = width * patterns[pen.dash][i];
    canvas_colour(canvas, pen.colour, 1);
    cairo_set_line_width(canvas->cairo, width);
    cairo_set_dash(canvas->cairo, dashes, pen.dash ? 4 : 0, 0);
}

Colour mark_colour(MarkKind kind)
{
    return (const Colour[MARK_KINDS]){0xc00000, 0xe69500, 0x008040}[kind];
}

/* A recovery points up and the others down, so that colour is not all that tells them apart. */
void draw_mark_sign(const Canvas *canvas, MarkKind kind, double x, double y)
{
    const double size = 0.9 * canvas->em;
    if (kind == MARK_RECOVERY)
        canvas_triangle(canvas, x, y, size, size);
    else
        canvas_triangle(canvas, x, y - size, size, -size);
    canvas_colour(canvas, mark_colour(kind), 1);
    cairo_fill(canvas->cairo);
}

Area legend_area(const Canvas *canvas, const Chart *chart, int x, int y)
{
    const int em = canvas->em;
    double width = 0, lines = 0;
    for (int i = 0; i < chart->keys + MARK_KINDS; i++) {
        const bool is_key = i < chart->keys, is_heading = is_key && chart->key[i].is_heading;
        const char *text = is_key ? chart->key[i].text : chart->mark_text[i - chart->keys];
        if (is_key || *text) {
            width = fmax(width, text_width(canvas, 1, text) + (is_heading ? 0 : INDENT * em));
            lines += is_heading || !is_key ? 1.5 : 1;
        }
    }
    return (Area){x, y, (int)ceil(fmin(width, WIDEST * em)), (int)(lines * LINE * em)};
}

void draw_legend(const Canvas *canvas, const Chart *chart, Area area)
{
    const double em = canvas->em, end = area.x + area.width;
    double y = area.y + em / 2;
    for (const LegendKey *key = chart->key; key < chart->key + chart->keys; key++) {
        y += key->is_heading && key > chart->key && !key[-1].is_heading ? LINE * em / 2 : 0;
        if (!key->is_heading) {
            use_pen(canvas, key->pen, em / 5);
            cairo_move_to(canvas->cairo, area.x, y);
            cairo_rel_line_to(canvas->cairo, SAMPLE * em, 0);
            cairo_stroke(canvas->cairo);
        }
        text_draw_within(canvas, area.x + (key->is_heading ? 0 : INDENT * em), end, y, 1,
                         key->text);
        y += LINE * em;
    }
    y += chart->keys ? LINE * em / 2 : 0;
    for (MarkKind kind = 0; kind < MARK_KINDS; kind++)
        if (*chart->mark_text[kind]) {
            draw_mark_sign(canvas, kind, area.x + SAMPLE * em / 2, y + em / 2);
            text_draw_within(canvas, area.x + INDENT * em, end, y, 1, chart->mark_text[kind]);
            y += LINE * em;
        }
}
