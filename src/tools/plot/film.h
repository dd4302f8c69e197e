/* Makes a film by piping pictures to ffmpeg. It writes to a file that has no name, so the film's
 * name never reaches its command line, and nothing is left of a film that fails or is stopped. */
#pragma once

#include "io/plot/picture.h"

#include <sys/types.h>

/* Starts zeroed. */
typedef struct Film {
    const char *path;
    pid_t encoder;
    FILE *frames, *result;
} Film;

/* The format follows from the name, which must last. Call film_discard in any case. */
Status film_begin(Film *film, const char *path, int frames_per_second, Error *error);
Status film_add(Film *film, const Figure *figure, Error *error);
Status film_finish(Film *film, Error *error);
void film_discard(Film *film);
