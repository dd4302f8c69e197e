/* What Curlew's own files in an output folder are called. Nothing else there is ever removed. */
#pragma once

#include "io/base/file.h"

#define AVERAGES_NAME "averages.h5"
#define DECK_NAME "deck.yaml"
#define EVENTS_NAME "events.jsonl"
#define FINAL_NAME "final.h5"
#define HISTORY_NAME "history.csv"
#define INDEX_NAME "fields.xdmf"
#define LEASE_PREFIX ".claim-"
#define REWIND_MARK_NAME ".rewound"
#define SPECTRA_NAME "spectra.h5"
#define SPECTRUM_ROWS_NAME "spectra.rows"
#define STATUS_NAME "status.json"
#define SUMMARY_NAME "summary.json"
#define TRACES_NAME "receivers.h5"
#define TRACE_ROWS_NAME "receivers.rows"
#define SWEEP_TABLE_NAME "sweep.csv" /* in a sweep's folder, which is not a run's */

/* What a job on several hosts adds. */
#define JOB_FOLDER_PREFIX ".job-" /* and the job's token; it lasts as long as the job */
#define TAKEOVER_LOG_NAME "takeover.log"

/* What a calibration adds. */
#define FIT_STATE_NAME "calibration.state"
#define FITTED_NAME "fitted.yaml"
#define MISFIT_NAME "misfit.csv"
#define RESIDUALS_NAME "residuals.csv"

/* Tells the resolved deck from a user's own file of that name. */
#define DECK_MARK "# Resolved by Curlew. Running this deck reproduces the run.\n"

/* Files that are told apart by a number. */
typedef enum Series {
    SERIES_CHECKPOINT, /* by step */
    SERIES_PARTIAL_CHECKPOINT,
    SERIES_DAMAGED_CHECKPOINT,
    SERIES_SNAPSHOT, /* counted from 0 */
    SERIES_PARTIAL_SNAPSHOT,
    SERIES_OLD_HISTORY, /* by the step at which the columns changed */
    SERIES_FENCE,       /* by the rank that a watchdog has killed */
    SERIES_LEASE,       /* by a hash of the job's identifier, and the launch */
    SERIES_SUPERSEDED,  /* by the number of a lease */
    SERIES
} Series;

/* With a NULL `dir`, the path within the output folder. */
Path series_path(const char *dir, Series series, int64_t number);
Path series_folder(const char *dir, Series series);

typedef struct Numbers {
    int64_t *number; /* rising */
    int64_t count;
} Numbers;

/* `numbers` is for numbers_free, and is empty after a failure. */
Status series_list(const char *dir, Series series, Numbers *numbers, Error *error);
void numbers_free(Numbers *numbers);
