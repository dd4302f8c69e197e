/* Builds the records with jansson. Their layout serves scripts that read them line by line: each
 * member of a file, each timer, each rank and each event is on a line of its own. */
#include "src/output/record.h"

#include "src/output/names.h"

#include <string.h>
#include <time.h>

/* Writes the members of `object`, whose keys must need no escapes, without the closing brace. False
 * if `object` is NULL or memory ran out. */
/* NOLINTNEXTLINE(misc-no-recursion): only the timers are a second level */
static bool put_members(FILE *stream, json_t *object, int indent)
{
    const char *key, *gap = "{";
    json_t *value;
    bool whole = object != NULL;
    json_object_foreach (object, key, value) {
        fprintf(stream, "%s\n%*s\"%s\": ", gap, indent, "", key);
        gap = ",";
        if (json_is_object(json_array_get(value, 0))) {
            for (size_t i = 0; i < json_array_size(value); i++) {
                fputs(i ? ",\n    " : "[\n    ", stream);
                whole &= json_write(stream, json_array_get(value, i));
            }
            fputs("\n  ]", stream);
        } else if (json_is_object(value) && strcmp(key, "seconds") == 0) {
            whole &= put_members(stream, value, indent + 2);
            fputs("\n  }", stream);
        } else {
            whole &= json_write(stream, value);
        }
    }
    return whole;
}

/* Closes the record and publishes it, unless memory ran out before it was `whole`. */
static Status finish(Draft *draft, bool whole, bool durable, Error *error)
{
    fputs("\n}\n", draft->stream);
    if (whole)
        return draft_publish(draft, durable, error);
    draft_discard(draft);
    return FAIL(error, STATUS_FAILED, "out of memory for %s", draft->path.text);
}

static json_t *null_if_negative(double value)
{
    return value < 0 ? json_null() : json_from_number(value);
}

static json_t *time_of_day(void)
{
    struct timespec now;
    struct tm parts;
    char text[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    return json_sprintf("%s.%03ldZ", text, now.tv_nsec / 1000000);
}

/* ---- status.json ---- */

/* One object is refilled for each rank, since a tree of 10,000 ranks is slow to build. */
static bool put_ranks(FILE *stream, int ranks, const RankRecord *rank)
{
    static const char *const channels[HEALTH_CHANNELS] = {"process", "pulse", "verify", "checksum"};
    json_auto_t *line = json_object(), *health = json_object();
    int failed = 0;
    fputs(",\n  \"ranks\": [", stream);
    for (int i = 0; i < ranks; i++, rank++) {
        /* A rank that died with the coordinator may be unknown; a script must not kill pid 0. */
        json_t *pid = rank->pid > 0 ? json_integer(rank->pid) : json_null();
        failed |= json_object_set_new_nocheck(line, "rank", json_integer(i));
        failed |= json_object_set_new_nocheck(line, "role", json_from_text(rank->role));
        failed |= json_object_set_new_nocheck(line, "host", json_from_text(rank->host));
        failed |= json_object_set_new_nocheck(line, "pid", pid);
        failed |= json_object_set_new_nocheck(line, "shard", null_if_negative(rank->shard));
        failed |= json_object_set_nocheck(line, "health", health);
        for (int c = 0; c < HEALTH_CHANNELS; c++)
            failed |=
                json_object_set_new_nocheck(health, channels[c], json_integer(rank->health[c]));
        fputs(i ? ",\n    " : "\n    ", stream);
        failed |= !json_write(stream, line);
    }
    fputs("\n  ]", stream);
    return !failed;
}

Status record_status(Lease lease, const Progress *progress, int ranks, const RankRecord *rank,
                     Error *error)
{
    Draft draft;
    TRY(fenced_draft(lease, path_of("%s/" STATUS_NAME, lease.dir).text, &draft, error));
    /* clang-format off */
    json_auto_t *record = json_pack("{sI so so so so so so}",
        "step", (json_int_t)progress->step,
        "time", json_from_number(progress->time),
        "fraction", json_from_number(progress->fraction),
        "cell_updates_per_second", json_from_number(progress->rate),
        "seconds_left", null_if_negative(progress->seconds_left),
        "token", json_from_text(lease_job(lease.token).text),
        "at", time_of_day());
    /* clang-format on */
    const bool whole = put_members(draft.stream, record, 2) && put_ranks(draft.stream, ranks, rank);
    return finish(&draft, whole, false, error);
}

/* ---- events.jsonl ---- */

/* A job that was killed may have left half a line, which must not swallow the next. */
static bool ends_in_mid_line(const char *path)
{
    AUTO_STREAM FILE *stream = fopen(path, "re");
    return stream && fseeko(stream, -1, SEEK_END) == 0 && fgetc(stream) != '\n';
}

Status record_event(Lease lease, const Event *event, Error *error)
{
    const Path path = path_of("%s/" EVENTS_NAME, lease.dir);
    AUTO_FREE char *line = NULL;
    size_t bytes = 0;
    FILE *stream = open_memstream(&line, &bytes);
    if (!stream)
        return file_failure(path.text, "write", error);
    /* clang-format off */
    json_auto_t *record = json_pack("{ss ss? so so so so so}",
        "event", event->event,
        "kind", event->kind,
        "rank", null_if_negative(event->rank),
        "step", event->step < 0 ? json_null() : json_integer(event->step),
        "seconds", null_if_negative(event->seconds),
        "detail", json_from_text(event->detail),
        "at", time_of_day());
    /* clang-format on */
    fputs(ends_in_mid_line(path.text) ? "\n" : "", stream);
    const bool whole = json_write(stream, record) && fputc('\n', stream) != EOF;
    if (fclose(stream) != 0 || !whole)
        return file_failure(path.text, "write", error);
    int fd;
    TRY(fenced_open(lease, path.text, &fd, error));
    return file_append_to(fd, path.text, line, bytes, error);
}

/* Lists the recoveries and counts the relaunches from byte `start` on. Skips half-written lines. */
static json_t *read_recoveries(const char *dir, int64_t start, int *relaunches)
{
    json_auto_t *recoveries = json_array();
    AUTO_STREAM FILE *events = fopen(path_of("%s/" EVENTS_NAME, dir).text, "re");
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    if (events && fseeko(events, start, SEEK_SET) == 0)
        while (getline(&line, &capacity, events) > 0) {
            json_auto_t *event = json_parse(line);
            const char *name = json_text_at(event, "event", "");
            *relaunches += strcmp(name, "relaunch") == 0;
            if (strcmp(name, "recovery") == 0 && json_array_append(recoveries, event) != 0)
                return NULL;
        }
    return json_incref(recoveries);
}

/* ---- summary.json ---- */

/* The last one stands for any other status too. */
static const struct {
    Status status;
    const char *name;
} outcomes[] = {{STATUS_OK, "complete"},
                {STATUS_STOPPED, "stopped"},
                {STATUS_UNSTABLE, "unstable"},
                {STATUS_FAILED, "failed"}};
enum { OUTCOMES = sizeof outcomes / sizeof *outcomes };

static const char *outcome_name(Status status)
{
    int i = 0;
    while (i < OUTCOMES - 1 && outcomes[i].status != status)
        i++;
    return outcomes[i].name;
}

static json_t *summary_json(const Summary *summary, json_t *recoveries, int relaunches)
{
    static const char *const activities[ACTIVITIES] = {"interior", "halo_wait", "solver", "input",
                                                       "verify",   "commit",    "mirror", "output"};
    json_t *seconds = json_object();
    int failed = 0;
    for (int i = 0; i < ACTIVITIES; i++)
        failed |=
            json_object_set_new(seconds, activities[i], json_from_number(summary->seconds[i]));
    char digest[DIGEST_TEXT];
    if (summary->digest)
        digest_text(*summary->digest, digest);
    /* clang-format off */
    json_auto_t *record = json_pack("{ss so sI so ss? si si so so so so so sI sI ss so so si}",
        "status", outcome_name(summary->status),
        "message", json_from_text(summary->message),
        "step", (json_int_t)summary->step,
        "time", json_from_number(summary->time),
        "digest", summary->digest ? digest : NULL,
        "workers", summary->workers,
        "threads", summary->threads,
        "device", json_from_text(summary->device),
        "kernels", json_from_text(summary->kernels),
        "cell_updates_per_second", json_from_number(summary->cell_updates_per_second),
        "wall_seconds", json_from_number(summary->wall_seconds),
        "seconds", seconds,
        "solves", (json_int_t)summary->solves,
        "solver_iterations", (json_int_t)summary->solver_iterations,
        "version", CURLEW_VERSION,
        "token", json_from_text(lease_job(summary->token).text),
        "recoveries", recoveries,
        "relaunches", relaunches);
    /* clang-format on */
    if (failed || (summary->more && json_object_update(record, summary->more) != 0))
        return NULL;
    return json_incref(record);
}

Status record_summary(const char *dir, const Summary *summary, Error *error)
{
    const Lease lease = {dir, summary->token};
    int relaunches = 0;
    json_t *recoveries = read_recoveries(dir, lease_events_start(lease), &relaunches);
    json_auto_t *record = summary_json(summary, recoveries, relaunches);
    Draft draft;
    Status status = fenced_draft(lease, path_of("%s/" SUMMARY_NAME, dir).text, &draft, error);
    if (status == STATUS_OK)
        status = finish(&draft, put_members(draft.stream, record, 2), true, error);
    lease_release(lease);
    return status;
}

bool record_read_outcome(const char *dir, const char *token, Error *outcome)
{
    json_auto_t *summary = NULL;
    (void)json_read(path_of("%s/" SUMMARY_NAME, dir).text, &summary, outcome);
    if (strcmp(json_text_at(summary, "token", ""), lease_job(token).text) != 0)
        return false;
    for (int i = 0; i < OUTCOMES; i++) {
        error_set(outcome, outcomes[i].status, "%s", json_text_at(summary, "message", ""));
        if (strcmp(json_text_at(summary, "status", ""), outcomes[i].name) == 0)
            return true;
    }
    return false;
}
