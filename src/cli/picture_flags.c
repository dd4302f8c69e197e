/* Parses ranges and checks sizes. */
#include "src/cli/picture_flags.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST = 200, LARGEST = 4096 };

const char *take_number(const char *text, char stop, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    const char *next = end + strspn(end, " ");
    return end > text && *next == stop && fabs(*value) < DBL_MAX / 4 ? next + 1 : NULL;
}

Status take_range(const char *flag, const char *text, Range *range, Error *error)
{
    const char *high = text ? take_number(text, ',', &range->low) : NULL;
    if (text && (!high || !take_number(high, '\0', &range->high) || range->low >= range->high))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s needs two rising numbers, such as -1,2.5, not '%s'", flag, text);
    return STATUS_OK;
}

Status check_size(int pixels, Error *error)
{
    if (pixels < SMALLEST || pixels > LARGEST)
        return FAIL(error, STATUS_BAD_INPUT, "--size must be from %d to %d pixels, not %d",
                    SMALLEST, LARGEST, pixels);
    return STATUS_OK;
}
