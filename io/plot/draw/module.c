/* The one function that the drawing module exports. */
#include "io/plot/draw/draw.h"

Status curlew_picture_draw(Picture picture, Format format, FILE *stream, Error *error)
{
    return (picture.figure ? draw_figure : draw_chart)(picture, format, stream, error);
}
