/* Memory that outlives a launch: mapped files in a folder that is itself in the host's memory.
 *
 * Each rank locks one numbered subfolder for as long as it lives. So the ranks of a later launch
 * take over the subfolders of the earlier ones, and find their segments there. */
#pragma once

#include "kernels/base/error.h"

#include <stdbool.h>

enum { MAX_SEGMENTS = 4 };

typedef struct SegmentFolder {
    const char *root; /* NULL if there is no folder, and all segments are private memory */
    int fd;
} SegmentFolder;

typedef struct Segment {
    int number; /* below MAX_SEGMENTS; it names the file */
    void *memory;
    size_t bytes;
    bool lasting; /* it is a file, and not private memory */
} Segment;

/* Takes the first free subfolder of `root`, from this rank's number on its host onwards. `root` may
 * be NULL, and must outlive the folder. If it cannot be used, there is no folder. */
SegmentFolder segment_folder_take(const char *root);
void segment_folder_leave(SegmentFolder *folder);

/* Empties the subfolders that no rank holds. All ranks of the launch must have taken theirs. */
void segment_folder_clear_orphans(const SegmentFolder *folder);

/* Maps the file that an earlier launch has left, if there is one. */
bool segment_adopt(Segment *segment, const SegmentFolder *folder);

/* Replaces the segment by one of zeros. It is private memory if the folder has too little room. */
Status segment_create(Segment *segment, const SegmentFolder *folder, size_t bytes, Error *error);

/* Both unmap the segment. The second deletes its file too. */
void segment_unmap(Segment *segment);
void segment_remove(Segment *segment, const SegmentFolder *folder);
