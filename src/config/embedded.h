/* Files of the source tree that are built into the program, so that it needs none beside it. */
#pragma once

/* A list ends at an entry with no name. curlew_embed in src/CMakeLists.txt defines them. */
typedef struct Embedded {
    const char *name, *text;
} Embedded;

extern const Embedded
    model_headers[]; /* kernels/include/curlew/ and kernels/models/navier_stokes/ */
extern const Embedded model_templates[]; /* src/cli/templates/, as is the next */
extern const Embedded equations_templates[];
