/* The running sums of averages, in checkpoints. */
#pragma once

#include "src/output/writer.h"

/* The averages as the fields of a snapshot, on the axes that they keep. The step and time are 0. */
State sums_state(const Config *config);

/* Collective. Write a shard's sums after the cells of a checkpoint, and read and verify them. A
 * failure of STATUS_BAD_INPUT means that the file is damaged. */
Status sums_write(Writer *writer, const Shard *shard, Error *error);
Status sums_read(const Output *output, const char *path, const Seal *seal, Shard *shard,
                 Error *error);

/* For the leader. Decides whether a run goes on with the averages of a checkpoint that has this
 * `deck`. If not, `clock` forgets their samples; but a resume does not drop them unasked. */
Status sums_adopt(const Output *output, const char *deck, bool restart, Clock *clock, Error *error);
