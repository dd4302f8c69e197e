/* What `curlew render` shows of one file: the field, the slice, and what is drawn over them. */
#pragma once

#include "io/plot/figure.h"
#include "src/tools/plot/solid.h"

/* A name that is NULL stands for the default. */
typedef struct FrameChoices {
    const char *field;
    int size;
    char normal; /* the letter of the axis that is sliced at `position`, or 0 */
    double position;
    bool extremes; /* the scale takes in every value */
    int contours;  /* about how many levels, or 0 */
    const char *contour_field;
    bool arrows;
    const char *arrow_fields; /* "A,B" */
    Solid *solid;
} FrameChoices;

/* What has a range: the field, that of the contours, and the speed of the arrows. */
enum { RANGE_FIELD, RANGE_CONTOURS, RANGE_SPEED, RANGES };

/* Starts zeroed. Sections that were not asked for have no bins. */
typedef struct Frame {
    State state;
    Path when;
    Section section, contours, arrows[2];
    Range range[RANGES];
} Frame;

/* Call frame_free after a failure too. */
Status frame_load(const char *path, const FrameChoices *choices, Frame *frame, Error *error);
void frame_free(Frame *frame);

const char *frame_field(const Frame *frame);
