/* Writes the XML of an XDMF index, and recognises its entries. */
#include "io/store/xdmf.h"

#include "io/base/quote.h"
#include "io/base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY_START "<Grid Name=\"snapshot_"
#define BY_EDGES "<Geometry GeometryType=\"VXVYVZ\">"
#define ENTRY_END "</Grid>\n"

void xdmf_begin(FILE *stream)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n<Domain>\n"
          "<Grid Name=\"fields\" GridType=\"Collection\" CollectionType=\"Temporal\">\n",
          stream);
}

void xdmf_end(FILE *stream)
{
    fputs("</Grid>\n</Domain>\n</Xdmf>\n", stream);
}

static void put_triple(FILE *stream, const double *values)
{
    char x[NUMBER_TEXT], y[NUMBER_TEXT], z[NUMBER_TEXT];
    fprintf(stream,
            "<DataItem Dimensions=\"3\" NumberType=\"Float\" Precision=\"8\" Format=\"XML\">"
            "%s %s %s</DataItem>",
            text_number(values[2], z), text_number(values[1], y), text_number(values[0], x));
}

static void put_topology(FILE *stream, const char *type, const Grid *grid)
{
    fprintf(stream,
            "<Topology TopologyType=\"%s\" Dimensions=\"%" PRId64 " %" PRId64 " %" PRId64 "\"/>",
            type, grid->cells[2] + 1, grid->cells[1] + 1, grid->cells[0] + 1);
}

/* XDMF goes z, y, x and counts points. Its 2-D mesh would land in the YZ plane, so every grid is
 * given as 3-D, with an unused axis one cell thick. */
static void put_mesh_by_edges(FILE *stream, const char *file, const Grid *grid)
{
    put_topology(stream, "3DRectMesh", grid);
    fputs(BY_EDGES, stream);
    for (int axis = 0; axis < 3; axis++) {
        char thickness[NUMBER_TEXT];
        fprintf(stream,
                "<DataItem Dimensions=\"%" PRId64 "\" NumberType=\"Float\" Precision=\"8\" ",
                grid->cells[axis] + 1);
        if (axis < grid->dims) {
            fputs("Format=\"HDF\">", stream);
            xml_text(stream, file);
            fprintf(stream, ":/edges/%c", 'x' + axis);
        } else {
            fprintf(stream, "Format=\"XML\">0 %s", text_number(grid->spacing[0], thickness));
        }
        fputs("</DataItem>", stream);
    }
    fputs("</Geometry>", stream);
}

/* ParaView reads the origin and the spacing as z, y, x, but VisIt as x, y, z. */
static void put_mesh_by_spacing(FILE *stream, const Grid *grid)
{
    double origin[3], spacing[3];
    for (int axis = 0; axis < 3; axis++) {
        origin[axis] = axis < grid->dims ? grid->lower[axis] : 0;
        spacing[axis] = grid->spacing[axis < grid->dims ? axis : 0];
    }
    put_topology(stream, "3DCoRectMesh", grid);
    fputs("<Geometry GeometryType=\"ORIGIN_DXDYDZ\">", stream);
    put_triple(stream, origin);
    put_triple(stream, spacing);
    fputs("</Geometry>", stream);
}

static void put_field(FILE *stream, const char *file, const Grid *grid, const StateField *field,
                      bool vector)
{
    fputs("<Attribute Name=\"", stream);
    xml_text(stream, field->name);
    fprintf(stream,
            "\" AttributeType=\"%s\" Center=\"Cell\"><DataItem Dimensions=\"%" PRId64 " %" PRId64
            " %" PRId64 "%s\" NumberType=\"%s\" Precision=\"%d\" Format=\"HDF\">",
            vector ? "Vector" : "Scalar", grid->cells[2], grid->cells[1], grid->cells[0],
            vector ? " 3" : "", field->integer ? "UInt" : "Float", field->wide ? 8 : 4);
    xml_text(stream, file);
    fputs(vector ? ":/VTKHDF/CellData/" : ":/fields/", stream);
    xml_text(stream, field->name);
    fputs("</DataItem></Attribute>", stream);
}

void xdmf_entry(FILE *stream, int64_t number, const char *file, const State *state, bool by_edges)
{
    char time[NUMBER_TEXT];
    fprintf(stream, ENTRY_START "%" PRId64 "\" GridType=\"Uniform\"><Time Value=\"%s\"/>", number,
            text_number(state->time, time));
    if (by_edges)
        put_mesh_by_edges(stream, file, &state->grid);
    else
        put_mesh_by_spacing(stream, &state->grid);
    for (int field = 0; field < state->fields; field++)
        put_field(stream, file, &state->grid, &state->field[field], false);
    if (state->vector)
        put_field(stream, file, &state->grid,
                  &(StateField){STATE_VECTOR, .wide = state_is_wide(state)}, true);
    fputs(ENTRY_END, stream);
}

int64_t xdmf_entry_number(const char *line)
{
    if (strncmp(line, ENTRY_START, strlen(ENTRY_START)) != 0 ||
        strcmp(line + strlen(line) - strlen(ENTRY_END), ENTRY_END) != 0)
        return -1;
    return strtoll(line + strlen(ENTRY_START), NULL, 10);
}

bool xdmf_entry_is_by_edges(const char *line)
{
    return strstr(line, BY_EDGES) != NULL;
}
