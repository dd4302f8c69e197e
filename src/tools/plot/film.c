/* Starts ffmpeg, feeds it, and keeps what it has made if it ends well. */
#include "src/tools/plot/film.h"

#include "io/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns 0 or an errno. The result is ffmpeg's standard output, which it opens again by name so
 * that it can seek. */
static int start_encoder(Film *film, int input, int frames_per_second)
{
    /* A palette for each frame lets ffmpeg write as it goes, and not hold the whole film. */
    static const char palette[] =
        "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none";
    const bool gif = format_of(film->path) == FORMAT_GIF;
    const Path rate = path_of("%d", frames_per_second);
    /* clang-format off */
    const char *words[] = {"ffmpeg", "-loglevel", "error", "-xerror",
                           "-f", "image2pipe", "-codec", "png", "-framerate", rate.text, "-i", "-",
                           "-vf", gif ? palette : "format=yuv420p", /* which every player takes */
                           "-f", gif ? "gif" : "mp4", "-y", "file:/proc/self/fd/1", NULL};
    /* clang-format on */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(film->result), STDOUT_FILENO);
    pid_t child;
    const int refusal = posix_spawnp(&child, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    film->encoder = refusal ? 0 : child;
    return refusal;
}

Status film_begin(Film *film, const char *path, int frames_per_second, Error *error)
{
    Draft trial; /* so that a bad place is refused before the work */
    TRY(draft_open(&trial, path, error));
    draft_discard(&trial);
    int ends[2];
    *film = (Film){path, .result = tmpfile()};
    if (!film->result || pipe2(ends, O_CLOEXEC) != 0)
        return file_failure(path, "create a temporary file", error);
    AUTO_FD const int input = ends[0];
    film->frames = fdopen(ends[1], "w");
    const int refusal = film->frames ? start_encoder(film, input, frames_per_second) : errno;
    signal(SIGPIPE, SIG_IGN);
    if (!refusal)
        return STATUS_OK;
    return FAIL(error, STATUS_FAILED,
                "%s: a film needs ffmpeg, which %s%s; install it, or give -o a folder to get the "
                "frames as PNG files",
                path, refusal == ENOENT ? "is not on the PATH" : "could not be started: ",
                refusal == ENOENT ? "" : strerror(refusal));
}

static Status await_encoder(Film *film, Error *error)
{
    const bool fed = fflush(film->frames) == 0 && !ferror(film->frames);
    fclose(film->frames);
    int outcome = 0;
    const bool ended = waitpid(film->encoder, &outcome, 0) > 0;
    film->frames = NULL;
    film->encoder = 0;
    if (outcome != 0)
        return FAIL(error, STATUS_FAILED, "%s: ffmpeg failed with %s %d, so no film was written",
                    film->path, WIFEXITED(outcome) ? "exit status" : "signal",
                    WIFEXITED(outcome) ? WEXITSTATUS(outcome) : WTERMSIG(outcome));
    if (!fed || !ended || lseek(fileno(film->result), 0, SEEK_END) <= 0)
        return FAIL(error, STATUS_FAILED, "%s: ffmpeg ended early, so no film was written",
                    film->path);
    return STATUS_OK;
}

Status film_add(Film *film, const Figure *figure, Error *error)
{
    TRY(picture_write((Picture){figure}, FORMAT_PNG, film->frames, error));
    return ferror(film->frames) ? await_encoder(film, error) : STATUS_OK;
}

Status film_finish(Film *film, Error *error)
{
    TRY(await_encoder(film, error));
    Draft draft;
    TRY(draft_open(&draft, film->path, error));
    return draft_publish_copy(&draft, path_of("/proc/self/fd/%d", fileno(film->result)).text,
                              error);
}

void film_discard(Film *film)
{
    if (film->encoder) {
        kill(film->encoder, SIGKILL);
        waitpid(film->encoder, NULL, 0);
    }
    stream_close_variable(&film->frames);
    stream_close_variable(&film->result);
}
