/* status.json, events.jsonl and summary.json. */
#include "src/output/record.h"

#include "io/base/quote.h"
#include "src/output/lease.h"
#include "src/output/names.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Each writes a member that follows another, on the same line or the next. */
#define SAME_LINE ", "
#define NEXT_LINE ",\n  "

static void put_text(FILE *stream, const char *gap, const char *key, const char *text)
{
    fprintf(stream, "%s\"%s\": ", gap, key);
    json_text(stream, text);
}

static void put_real(FILE *stream, const char *gap, const char *key, double value)
{
    fprintf(stream, "%s\"%s\": ", gap, key);
    json_number(stream, value);
}

static void put_integer(FILE *stream, const char *gap, const char *key, int64_t value)
{
    fprintf(stream, "%s\"%s\": %" PRId64, gap, key, value);
}

static double null_if_negative(double value)
{
    return value < 0 ? NAN : value;
}

static void put_time_of_day(FILE *stream, const char *gap, const char *key)
{
    struct timespec now;
    struct tm parts;
    char text[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    fprintf(stream, "%s\"%s\": \"%s.%03ldZ\"", gap, key, text, now.tv_nsec / 1000000);
}

static void put_rank(FILE *stream, int number, const RankRecord *rank)
{
    static const char *const channels[HEALTH_CHANNELS] = {"process", "pulse", "verify", "checksum"};
    put_integer(stream, number ? ",\n    {" : "\n    {", "rank", number);
    put_text(stream, SAME_LINE, "role", rank->role);
    put_text(stream, SAME_LINE, "host", rank->host);
    /* A rank that died with the coordinator may be unknown; a script must not kill pid 0 for it. */
    if (rank->pid > 0)
        put_integer(stream, SAME_LINE, "pid", rank->pid);
    else
        put_text(stream, SAME_LINE, "pid", NULL);
    put_real(stream, SAME_LINE, "shard", null_if_negative(rank->shard));
    for (int i = 0; i < HEALTH_CHANNELS; i++)
        put_integer(stream, i ? SAME_LINE : ", \"health\": {", channels[i], rank->health[i]);
    fputs("}}", stream);
}

Status record_status(const char *dir, const char *token, const Progress *progress, int ranks,
                     const RankRecord *rank, Error *error)
{
    Draft draft;
    TRY(fenced_draft((Lease){dir, token}, path_of("%s/" STATUS_NAME, dir).text, &draft, error));
    FILE *stream = draft.stream;
    put_integer(stream, "{\n  ", "step", progress->step);
    put_real(stream, NEXT_LINE, "time", progress->time);
    put_real(stream, NEXT_LINE, "fraction", progress->fraction);
    put_real(stream, NEXT_LINE, "cell_updates_per_second", progress->rate);
    put_real(stream, NEXT_LINE, "seconds_left", null_if_negative(progress->seconds_left));
    put_text(stream, NEXT_LINE, "token", lease_job(token).text);
    put_time_of_day(stream, NEXT_LINE, "at");
    fputs(NEXT_LINE "\"ranks\": [", stream);
    for (int i = 0; i < ranks; i++)
        put_rank(stream, i, &rank[i]);
    fputs("\n  ]\n}\n", stream);
    return draft_publish(&draft, false, error);
}

/* A job that was killed may have left half a line, which must not swallow the next. */
static bool ends_in_mid_line(const char *path)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return false;
    const bool torn = fseeko(stream, -1, SEEK_END) == 0 && fgetc(stream) != '\n';
    fclose(stream);
    return torn;
}

static Status append(Lease lease, const char *path, const char *line, Error *error)
{
    int fd;
    TRY(fenced_open(lease, path, &fd, error));
    return file_append_to(fd, path, line, strlen(line), error);
}

Status record_event(Lease lease, const Event *event, Error *error)
{
    const Path path = path_of("%s/" EVENTS_NAME, lease.dir);
    char *line = NULL;
    size_t bytes = 0;
    FILE *stream = open_memstream(&line, &bytes);
    if (!stream)
        return file_failure(path.text, "write", error);
    put_text(stream, ends_in_mid_line(path.text) ? "\n{" : "{", "event", event->event);
    put_text(stream, SAME_LINE, "kind", event->kind);
    put_real(stream, SAME_LINE, "rank", null_if_negative(event->rank));
    if (event->step >= 0)
        put_integer(stream, SAME_LINE, "step", event->step);
    else
        put_text(stream, SAME_LINE, "step", NULL);
    put_real(stream, SAME_LINE, "seconds", null_if_negative(event->seconds));
    put_text(stream, SAME_LINE, "detail", event->detail);
    put_time_of_day(stream, SAME_LINE, "at");
    fputs("}\n", stream);
    const Status status = fclose(stream) == 0 ? append(lease, path.text, line, error)
                                              : file_failure(path.text, "write", error);
    free(line);
    return status;
}

/* Whether record_event wrote all of `line`, for an event called `name`. */
static bool is_event(const char *line, const char *name)
{
    const char *end = "Z\"}\n";
    char start[64];
    const int length = snprintf(start, sizeof start, "{\"event\": \"%s\",", name);
    return strncmp(line, start, (size_t)length) == 0 &&
           strcmp(line + strlen(line) - strlen(end), end) == 0;
}

static void put_events(FILE *stream, const char *dir, int64_t start)
{
    FILE *events = fopen(path_of("%s/" EVENTS_NAME, dir).text, "re");
    char *line = NULL;
    size_t capacity = 0;
    int64_t recoveries = 0, relaunches = 0;
    fputs(NEXT_LINE "\"recoveries\": [", stream);
    if (events && fseeko(events, start, SEEK_SET) == 0)
        for (ssize_t length; (length = getline(&line, &capacity, events)) > 0;) {
            relaunches += is_event(line, "relaunch");
            if (is_event(line, "recovery"))
                fprintf(stream, "%s\n    %.*s", recoveries++ ? "," : "", (int)length - 1, line);
        }
    fputs(recoveries ? "\n  ]" : "]", stream);
    put_integer(stream, NEXT_LINE, "relaunches", relaunches);
    free(line);
    if (events)
        fclose(events);
}

static const char *outcome_name(Status status)
{
    switch (status) {
    case STATUS_OK:
        return "complete";
    case STATUS_STOPPED:
        return "stopped";
    case STATUS_UNSTABLE:
        return "unstable";
    default:
        return "failed";
    }
}

static void put_summary(FILE *stream, const Summary *summary)
{
    static const char *const activities[ACTIVITIES] = {"interior", "halo_wait", "solver", "input",
                                                       "verify",   "commit",    "mirror", "output"};
    char digest[DIGEST_TEXT];
    if (summary->digest)
        digest_text(*summary->digest, digest);
    put_text(stream, "{\n  ", "status", outcome_name(summary->status));
    put_text(stream, NEXT_LINE, "message", summary->message);
    put_integer(stream, NEXT_LINE, "step", summary->step);
    put_real(stream, NEXT_LINE, "time", summary->time);
    put_text(stream, NEXT_LINE, "digest", summary->digest ? digest : NULL);
    put_integer(stream, NEXT_LINE, "workers", summary->workers);
    put_integer(stream, NEXT_LINE, "threads", summary->threads);
    put_text(stream, NEXT_LINE, "device", summary->device);
    put_text(stream, NEXT_LINE, "kernels", summary->kernels);
    put_real(stream, NEXT_LINE, "cell_updates_per_second", summary->cell_updates_per_second);
    put_real(stream, NEXT_LINE, "wall_seconds", summary->wall_seconds);
    for (int i = 0; i < ACTIVITIES; i++)
        put_real(stream, i ? ",\n    " : NEXT_LINE "\"seconds\": {\n    ", activities[i],
                 summary->seconds[i]);
    put_integer(stream, "\n  }" NEXT_LINE, "solves", summary->solves);
    put_integer(stream, NEXT_LINE, "solver_iterations", summary->solver_iterations);
    put_text(stream, NEXT_LINE, "version", CURLEW_VERSION);
    put_text(stream, NEXT_LINE, "token", lease_job(summary->token).text);
}

Status record_summary(const char *dir, const Summary *summary, Error *error)
{
    const int64_t start = lease_events_start(dir, summary->token);
    Draft draft;
    Status status = fenced_draft((Lease){dir, summary->token},
                                 path_of("%s/" SUMMARY_NAME, dir).text, &draft, error);
    if (status == STATUS_OK) {
        put_summary(draft.stream, summary);
        put_events(draft.stream, dir, start);
        fputs(summary->more ? summary->more : "", draft.stream);
        fputs("\n}\n", draft.stream);
        status = draft_publish(&draft, true, error);
    }
    lease_release(dir, summary->token);
    return status;
}
