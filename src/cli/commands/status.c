/* curlew status: prints the state of a run or a sweep from the records in its output folder. */
#include "io/base/json.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/launch/display.h"
#include "src/launch/hosts/term.h"
#include "src/output/lease.h"
#include "src/output/names.h"
#include "src/tools/sweep/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { RANKS_SHOWN = 16, EVENTS_SHOWN = 8, EVENT_BYTES_READ = 64 << 10 };

typedef struct Records {
    const char *dir;
    bool alive, between_launches;
    JobTerm term;             /* has hosts if the job is alive and has agents */
    json_t *status, *summary; /* NULL if missing; so is a summary that a later job has outdated */
    time_t updated;
} Records;

static void records_free(Records *records)
{
    term_free(&records->term);
    json_decref(records->status);
    json_decref(records->summary);
}

static Status read_record(const char *dir, const char *name, json_t **record, time_t *date,
                          Error *error)
{
    const Path path = path_of("%s/%s", dir, name);
    struct stat about;
    if (stat(path.text, &about) != 0)
        return STATUS_OK;
    *date = about.st_mtime;
    return json_read(path.text, record, error);
}

static Status read_records(Records *records, Error *error)
{
    struct stat about;
    if (stat(records->dir, &about) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", records->dir, strerror(errno));
    /* First, since a job writes its summary and then releases the lease. */
    records->alive = lease_any_live(records->dir);
    records->between_launches = term_find_live(records->dir, &records->term) && !records->alive;
    records->alive |= records->between_launches;
    time_t ended = 0;
    TRY(read_record(records->dir, STATUS_NAME, &records->status, &records->updated, error));
    TRY(read_record(records->dir, SUMMARY_NAME, &records->summary, &ended, error));
    if (!records->alive && !records->status && !records->summary)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: has no " STATUS_NAME " or " SUMMARY_NAME "; give a run's output.dir",
                    records->dir);
    const bool same_job = strcmp(json_text_at(records->status, "token", ""),
                                 json_text_at(records->summary, "token", "")) == 0;
    if (records->alive || (!same_job && ended <= records->updated)) {
        json_decref(records->summary);
        records->summary = NULL;
    }
    return STATUS_OK;
}

static void show_progress(const Records *records)
{
    const json_t *status = records->status;
    if (!status) {
        puts("starting");
        return;
    }
    const Progress progress = {
        .step = json_integer_value(json_object_get(status, "step")),
        .time = json_number_at(status, "time", 0),
        .fraction = json_number_at(status, "fraction", 0),
        .rate = json_number_at(status, "cell_updates_per_second", 0),
        .seconds_left = records->alive ? json_number_at(status, "seconds_left", -1) : -1};
    char text[PROGRESS_TEXT], age[DURATION_TEXT];
    printf("%s  (as of %s ago)\n", progress_text(&progress, text),
           duration_text(difftime(time(NULL), records->updated), age));
}

static void show_state(const Records *records)
{
    const json_t *summary = records->summary;
    if (!summary) {
        printf("%s: %s\n", records->dir,
               records->between_launches ? "running: its supervisor is about to launch it"
               : records->alive
                   ? "running"
                   : "lost: the job ended without a summary; `curlew run --resume` goes on");
        show_progress(records);
        return;
    }
    char wall[DURATION_TEXT];
    printf("%s: %s\nstep %s  t = %g  after %s\n", records->dir,
           json_text_at(summary, "status", "?"), json_display_at(summary, "step", "?").text,
           json_number_at(summary, "time", 0),
           duration_text(json_number_at(summary, "wall_seconds", 0), wall));
    const char *message = json_text_at(summary, "message", NULL);
    const char *digest = json_text_at(summary, "digest", NULL);
    if (message)
        puts(message);
    if (digest)
        printf("digest %s\n", digest);
    printf("recoveries %zu  relaunches %s\n",
           json_array_size(json_object_get(summary, "recoveries")),
           json_display_at(summary, "relaunches", "0").text);
}

/* Empty if every channel is nominal. */
static void describe_health(const json_t *rank, char *text, size_t size)
{
    json_t *health = json_object_get(rank, "health"), *value;
    const char *channel;
    text[0] = '\0';
    json_object_foreach (health, channel, value) {
        const double marker = json_number_value(value);
        const size_t used = strlen(text);
        const char *recovered = strcmp(json_text_at(rank, "role", ""), "failed")
                                    ? "recovered"
                                    : "fault; the job went on";
        if (marker != 0)
            snprintf(text + used, size - used, "%s%s %s", used ? ", " : "", channel,
                     marker < 0 ? "fault" : recovered);
    }
}

typedef enum RankKind { WORKER, STANDBY, COORDINATOR, FAULTY, RANK_KINDS } RankKind;

static RankKind kind_of(const char *role, const char *health)
{
    if (health[0] || strcmp(role, "failed") == 0)
        return FAULTY;
    return strcmp(role, "worker") == 0    ? WORKER
           : strcmp(role, "standby") == 0 ? STANDBY
                                          : COORDINATOR;
}

/* Of a large job, it lists no nominal worker, and only the first few ranks of each other kind. */
static void show_ranks(const json_t *ranks)
{
    const size_t count = json_array_size(ranks);
    if (count == 0)
        return;
    const char *const format = "%6s  %-11s  %5s  %-16s  %8s  %s\n";
    putchar('\n');
    printf(format, "rank", "role", "shard", "host", "pid", "health");
    int seen[RANK_KINDS] = {0}, hidden[RANK_KINDS] = {0};
    for (size_t i = 0; i < count; i++) {
        const json_t *rank = json_array_get(ranks, i);
        char health[128];
        describe_health(rank, health, sizeof health);
        const char *role = json_text_at(rank, "role", "?");
        const RankKind kind = kind_of(role, health);
        if (++seen[kind] > RANKS_SHOWN || (kind == WORKER && count > RANKS_SHOWN))
            hidden[kind]++;
        else
            printf(format, json_display_at(rank, "rank", "?").text, role,
                   json_display_at(rank, "shard", "-").text, json_text_at(rank, "host", "?"),
                   json_display_at(rank, "pid", "?").text, health[0] ? health : "nominal");
    }
    if (hidden[WORKER] > 0)
        printf("%6d  workers are nominal and not listed\n", hidden[WORKER]);
    if (hidden[STANDBY] > 0)
        printf("%6d  more standbys are nominal\n", hidden[STANDBY]);
    if (hidden[FAULTY] > 0)
        printf("%6d  more ranks have had faults; " STATUS_NAME " lists them\n", hidden[FAULTY]);
}

/* Of a large job, it lists only the hosts that are lost or spare. */
static void show_hosts(const JobTerm *term)
{
    if (term->hosts.count == 0)
        return;
    printf("\n%-24s  %5s  %5s  %s\n", "host", "slots", "ranks", "state");
    int shown = 0;
    for (int index = 0; index < term->hosts.count; index++) {
        const Host *host = &term->hosts.host[index];
        const bool ordinary = host->ranks > 0 && !host->lost && term->hosts.count > RANKS_SHOWN;
        if (ordinary || shown >= RANKS_SHOWN)
            continue;
        shown++;
        printf("%-24s  %5d  %5d  %s\n", host->name, host->slots, host->lost ? 0 : host->ranks,
               host->lost    ? "lost"
               : host->ranks ? "in use"
                             : "spare");
    }
    if (shown < term->hosts.count)
        printf("%6d  more hosts are not listed\n", term->hosts.count - shown);
    printf("the supervisor is process %d on %s\n", term->supervisor_pid, term->supervisor_host);
}

/* A line that a kill has cut short is skipped. */
static void show_event(const char *line)
{
    json_auto_t *event = json_parse(line);
    const char *name = json_text_at(event, "event", NULL),
               *kind = json_text_at(event, "kind", NULL);
    const char *detail = json_text_at(event, "detail", NULL);
    const double rank = json_number_at(event, "rank", -1);
    const double seconds = json_number_at(event, "seconds", -1);
    if (!name)
        return;
    printf("%.19sZ  step %-8s  %s", json_text_at(event, "at", "?"),
           json_display_at(event, "step", "?").text, name);
    if (kind)
        printf(" (%s)", kind);
    if (rank >= 0)
        printf(", rank %.0f", rank);
    if (seconds >= 0)
        printf(", %.3f s", seconds);
    printf("%s%s\n", detail ? ": " : "", detail ? detail : "");
}

static void show_events(const char *dir)
{
    AUTO_STREAM FILE *file = fopen(path_of("%s/" EVENTS_NAME, dir).text, "re");
    if (!file)
        return;
    if (fseeko(file, -EVENT_BYTES_READ, SEEK_END) != 0)
        fseeko(file, 0, SEEK_SET);
    /* One more than is shown, for the read that finds the end. */
    enum { RING = EVENTS_SHOWN + 1 };
    char *line[RING] = {0};
    size_t capacity[RING] = {0};
    int count = 0;
    while (getline(&line[count % RING], &capacity[count % RING], file) > 0)
        count++;
    if (count > 0)
        puts("\nrecent events");
    for (int i = count > EVENTS_SHOWN ? count - EVENTS_SHOWN : 0; i < count; i++)
        show_event(line[i % RING]);
    for (int i = 0; i < RING; i++)
        free(line[i]);
}

static Status follow(const char *dir, bool watch, Error *error)
{
    /* For a moment between two launches, nobody holds the folder. */
    enum { LOOKS_UNTIL_LOST = 3 };
    const bool terminal = watch && display_open(false).columns > 0;
    for (int missed = 0;; sleep(1)) {
        AUTO(records_free) Records records = {.dir = dir};
        TRY(read_records(&records, error));
        missed = records.alive ? 0 : missed + 1;
        const bool last = !watch || records.summary || missed == LOOKS_UNTIL_LOST;
        if (!last && !records.alive)
            continue;
        if (terminal)
            fputs("\033[H\033[J", stdout);
        if (last || terminal) {
            show_state(&records);
            show_ranks(json_object_get(records.status, "ranks"));
            show_hosts(&records.term);
            show_events(dir);
        } else {
            show_progress(&records);
        }
        fflush(stdout);
        if (last)
            return STATUS_OK;
    }
}

static Status run(int argc, char **argv, Error *error)
{
    bool watch = false;
    Arguments arguments;
    const Syntax syntax = {.flags = {{"--watch", .given = &watch}}, .operands = {"DIR"}};
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    const char *dir = arguments.operand[0];
    return cases_exist(dir) ? table_follow(dir, watch, error) : follow(dir, watch, error);
}

const Command command_status = {
    .name = "status",
    .usage = "DIR [--watch]",
    .summary = "show the progress and health of a run or a sweep",
    .help = "Reads the output folder DIR and says whether its job is running, has ended or was\n"
            "lost, how far it has come, the role and health of its ranks, its hosts, and its last\n"
            "events. For a sweep's folder, it gives the state of the cases.\n"
            "\n"
            "  --watch  look again every second until the job has ended\n",
    .run = run};
