/* Prints a run's notes, warnings and progress, to a terminal or to a log. */
#include "src/launch/display.h"

#include "io/base/file.h"
#include "kernels/base/cpu.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_LINE_GAP = 2, LONGEST_LINE_GAP = 600 }; /* seconds */

const char *duration_text(double seconds, char text[DURATION_TEXT])
{
    const int s = (int)fmin(fmax(round(seconds), 0), 2e9), m = s / 60, h = m / 60;
    if (m == 0)
        snprintf(text, DURATION_TEXT, "%ds", s);
    else if (h == 0)
        snprintf(text, DURATION_TEXT, "%dm %02ds", m, s % 60);
    else if (h < 48)
        snprintf(text, DURATION_TEXT, "%dh %02dm", h, m % 60);
    else
        snprintf(text, DURATION_TEXT, "%dd %02dh", h / 24, h % 24);
    return text;
}

static double share_done(const Progress *progress)
{
    return fmin(fmax(progress->fraction, 0), 1);
}

const char *progress_text(const Progress *progress, char text[PROGRESS_TEXT])
{
    char rate[32] = "", left[DURATION_TEXT + 8] = "", duration[DURATION_TEXT];
    if (progress->rate >= 999.5e6)
        snprintf(rate, sizeof rate, "  %.2f Gcell/s", progress->rate / 1e9);
    else if (progress->rate > 0)
        snprintf(rate, sizeof rate, "  %.3g Mcell/s", progress->rate / 1e6);
    if (progress->seconds_left >= 0)
        snprintf(left, sizeof left, "  %s left", duration_text(progress->seconds_left, duration));
    snprintf(text, PROGRESS_TEXT, "%d%%  step %" PRId64 "  t = %.4g%s%s",
             (int)(100 * share_done(progress)), progress->step, progress->time, rate, left);
    return text;
}

static int columns_of(int file)
{
    const char *kind = getenv("TERM");
    if (!isatty(file) || (kind && strcmp(kind, "dumb") == 0))
        return 0;
    struct winsize size = {0};
    return ioctl(file, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

static int parent_columns(void)
{
    const Path path = path_of("/proc/%d/fd/1", (int)getppid());
    struct stat about;
    if (stat(path.text, &about) != 0 || !S_ISCHR(about.st_mode))
        return 0;
    /* A script between mpirun and the rank has mpirun's pseudo-terminal, not the user's
     * terminal. */
    struct stat own;
    if (fstat(STDOUT_FILENO, &own) == 0 && own.st_rdev == about.st_rdev)
        return 0;
    AUTO_FD const int file = open(path.text, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    return file < 0 ? 0 : columns_of(file);
}

Display display_open(bool by_mpirun)
{
    return (Display){.columns = by_mpirun ? parent_columns() : columns_of(STDOUT_FILENO),
                     .line_due = cpu_seconds() + FIRST_LINE_GAP,
                     .line_gap = FIRST_LINE_GAP};
}

/* mpirun holds text back until its line ends, so each redraw goes up a line and then ends it. */
static void redraw(const char *text)
{
    printf("\r%s\033[K\033[A\n", text);
    fflush(stdout);
}

void display_clear(Display *display)
{
    if (display->bar_is_up)
        redraw("");
    display->bar_is_up = false;
}

void display_line(Display *display, FILE *stream, const char *line)
{
    display_clear(display);
    fprintf(stream, "%s\n", line);
    fflush(stream);
}

static void show_bar(Display *display, const Progress *progress)
{
    enum { WIDEST = 40, NARROWEST = 8, ROOM_FOR_TEXT = 64 };
    char text[PROGRESS_TEXT], line[WIDEST + PROGRESS_TEXT + 4];
    const int width = (int)fmin(WIDEST, display->columns - ROOM_FOR_TEXT);
    int length = 0;
    if (width >= NARROWEST) {
        line[length++] = '[';
        for (int i = 0; i < width; i++)
            line[length++] = i < (int)(share_done(progress) * width) ? '#' : '.';
        line[length++] = ']';
        line[length++] = ' ';
    }
    /* A line that wrapped could not be drawn over. */
    snprintf(line + length, sizeof line - (size_t)length, "%.*s", display->columns - 1 - length,
             progress_text(progress, text));
    redraw(line);
    display->bar_is_up = true;
}

static void show_progress(void *context, const Progress *progress)
{
    Display *display = context;
    if (display->columns > 0) {
        show_bar(display, progress);
    } else if (progress->rate > 0 && cpu_seconds() >= display->line_due) {
        char text[PROGRESS_TEXT];
        display_line(display, stdout, progress_text(progress, text));
        display->line_gap = fmin(2 * display->line_gap, LONGEST_LINE_GAP);
        display->line_due = cpu_seconds() + display->line_gap;
    }
}

static void say(void *context, Tone tone, const char *text)
{
    if (tone == TONE_NOTE) {
        display_line(context, stdout, text);
        return;
    }
    display_clear(context);
    fprintf(stderr, "curlew: warning: %s\n", text);
}

Reporter display_reporter(Display *display)
{
    return (Reporter){.say = say, .progress = show_progress, .context = display};
}
