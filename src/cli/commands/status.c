/* curlew status: a run or a sweep as its output folder shows it. */
#include "io/deck/deck.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/launch/display.h"
#include "src/output/names.h"
#include "src/output/record.h"
#include "src/tools/sweep/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { RANKS_SHOWN = 16, EVENTS_SHOWN = 8, EVENT_BYTES_READ = 64 << 10 };

typedef struct View {
    const char *dir;
    bool alive;
    Deck *status, *summary; /* NULL if missing; so is a summary that a later job has outdated */
    time_t updated;
} View;

static const DeckNode *root_of(const Deck *deck)
{
    return deck ? deck_root(deck) : NULL;
}

static const char *text_or(const DeckNode *map, const char *key, const char *otherwise)
{
    const char *text = deck_text(map, key);
    return text ? text : otherwise;
}

static double number_or(const DeckNode *map, const char *key, double otherwise)
{
    const char *text = deck_text(map, key);
    return text ? strtod(text, NULL) : otherwise;
}

static Status read_record(const char *dir, const char *name, Deck **deck, time_t *date,
                          Error *error)
{
    const Path path = path_of("%s/%s", dir, name);
    struct stat about;
    if (stat(path.text, &about) != 0)
        return STATUS_OK;
    *date = about.st_mtime;
    return deck_read(path.text, deck, error);
}

static Status view_read(View *view, Error *error)
{
    struct stat about;
    if (stat(view->dir, &about) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", view->dir, strerror(errno));
    /* First, since a job writes its summary and then lets go of the folder. */
    view->alive = folder_is_in_use(view->dir);
    time_t ended = 0;
    TRY(read_record(view->dir, STATUS_NAME, &view->status, &view->updated, error));
    TRY(read_record(view->dir, SUMMARY_NAME, &view->summary, &ended, error));
    if (!view->alive && !view->status && !view->summary)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: has no " STATUS_NAME " or " SUMMARY_NAME "; give a run's output.dir",
                    view->dir);
    const bool same_job = strcmp(text_or(root_of(view->status), "token", ""),
                                 text_or(root_of(view->summary), "token", "")) == 0;
    if (view->alive || (!same_job && ended <= view->updated)) {
        deck_free(view->summary);
        view->summary = NULL;
    }
    return STATUS_OK;
}

static void show_progress(const View *view)
{
    const DeckNode *status = root_of(view->status);
    if (!status) {
        puts("starting");
        return;
    }
    const Progress progress = {.step = strtoll(text_or(status, "step", "0"), NULL, 10),
                               .time = number_or(status, "time", 0),
                               .fraction = number_or(status, "fraction", 0),
                               .rate = number_or(status, "cell_updates_per_second", 0),
                               .seconds_left =
                                   view->alive ? number_or(status, "seconds_left", -1) : -1};
    char text[PROGRESS_TEXT], age[DURATION_TEXT];
    printf("%s  (as of %s ago)\n", progress_text(&progress, text),
           duration_text(difftime(time(NULL), view->updated), age));
}

static void show_state(const View *view)
{
    const DeckNode *summary = root_of(view->summary);
    if (!summary) {
        printf("%s: %s\n", view->dir,
               view->alive
                   ? "running"
                   : "lost: the job ended without a summary; `curlew run --resume` goes on");
        show_progress(view);
        return;
    }
    char wall[DURATION_TEXT];
    printf("%s: %s\nstep %s  t = %g  after %s\n", view->dir, text_or(summary, "status", "?"),
           text_or(summary, "step", "?"), number_or(summary, "time", 0),
           duration_text(number_or(summary, "wall_seconds", 0), wall));
    if (deck_text(summary, "message"))
        puts(deck_text(summary, "message"));
    if (deck_text(summary, "digest"))
        printf("digest %s\n", deck_text(summary, "digest"));
    const DeckNode *recoveries = deck_child(summary, "recoveries");
    printf("recoveries %d  relaunches %s\n", recoveries ? recoveries->count : 0,
           text_or(summary, "relaunches", "0"));
}

/* Empty if every channel is nominal. */
static void describe_health(const DeckNode *rank, char *text, size_t size)
{
    const DeckNode *health = deck_child(rank, "health");
    text[0] = '\0';
    for (const DeckNode *channel = health ? health->first : NULL; channel;
         channel = channel->next) {
        const double marker = channel->text && channel->key ? strtod(channel->text, NULL) : 0;
        const size_t used = strlen(text);
        const char *mended =
            strcmp(text_or(rank, "role", ""), "failed") ? "recovered" : "fault; the job went on";
        if (marker != 0)
            snprintf(text + used, size - used, "%s%s %s", used ? ", " : "", channel->key,
                     marker < 0 ? "fault" : mended);
    }
}

static void show_ranks(const DeckNode *ranks)
{
    if (!ranks || ranks->count == 0)
        return;
    const char *const format = "%6s  %-11s  %5s  %-16s  %8s  %s\n";
    putchar('\n');
    printf(format, "rank", "role", "shard", "host", "pid", "health");
    int hidden = 0;
    for (const DeckNode *rank = ranks->first; rank; rank = rank->next) {
        char health[128];
        describe_health(rank, health, sizeof health);
        const char *role = text_or(rank, "role", "?");
        if (ranks->count > RANKS_SHOWN && !health[0] && strcmp(role, "worker") == 0)
            hidden++;
        else
            printf(format, text_or(rank, "rank", "?"), role, text_or(rank, "shard", "-"),
                   text_or(rank, "host", "?"), text_or(rank, "pid", "?"),
                   health[0] ? health : "nominal");
    }
    if (hidden > 0)
        printf("%6d  workers are nominal and not listed\n", hidden);
}

/* A line that a kill has cut short is passed over. */
static void show_event(const char *line)
{
    Deck *deck = NULL;
    Error ignored;
    if (deck_parse(EVENTS_NAME, line, strlen(line), &deck, &ignored) != STATUS_OK)
        return;
    const DeckNode *event = deck_root(deck);
    if (deck_text(event, "event")) {
        printf("%.19sZ  step %-8s  %s", text_or(event, "at", "?"), text_or(event, "step", "?"),
               deck_text(event, "event"));
        if (deck_text(event, "kind"))
            printf(" (%s)", deck_text(event, "kind"));
        if (deck_text(event, "rank"))
            printf(", rank %s", deck_text(event, "rank"));
        if (deck_text(event, "seconds"))
            printf(", %.3f s", number_or(event, "seconds", 0));
        printf("%s%s\n", deck_text(event, "detail") ? ": " : "", text_or(event, "detail", ""));
    }
    deck_free(deck);
}

static void show_events(const char *dir)
{
    FILE *file = fopen(path_of("%s/" EVENTS_NAME, dir).text, "re");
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
    fclose(file);
    if (count > 0)
        puts("\nrecent events");
    for (int i = count > EVENTS_SHOWN ? count - EVENTS_SHOWN : 0; i < count; i++)
        show_event(line[i % RING]);
    for (int i = 0; i < RING; i++)
        free(line[i]);
}

static void show(const View *view)
{
    show_state(view);
    show_ranks(deck_child(root_of(view->status), "ranks"));
    show_events(view->dir);
}

static Status follow(const char *dir, bool watch, Error *error)
{
    /* For a moment between two launches, nobody holds the folder. */
    enum { LOOKS_UNTIL_LOST = 3 };
    const bool terminal = watch && display_open(false).columns > 0;
    for (int missed = 0;; sleep(1)) {
        View view = {.dir = dir};
        const Status status = view_read(&view, error);
        missed = view.alive ? 0 : missed + 1;
        const bool last = !watch || view.summary || missed == LOOKS_UNTIL_LOST;
        if (status == STATUS_OK && (last || view.alive)) {
            if (terminal)
                fputs("\033[H\033[J", stdout);
            if (last || terminal)
                show(&view);
            else
                show_progress(&view);
            fflush(stdout);
        }
        deck_free(view.status);
        deck_free(view.summary);
        if (last || status != STATUS_OK)
            return status;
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
            "lost, how far it has come, the role and health of its ranks, and its last events.\n"
            "For a sweep's folder, it gives the state of the cases.\n"
            "\n"
            "  --watch  look again every second until the job has ended\n",
    .run = run};
