/* The handlers of the signals that stop a run. */
#include "src/launch/stop.h"

#include "kernels/base/cpu.h"

#include <stdatomic.h>
#include <stddef.h>

static volatile sig_atomic_t requested;
static atomic_long interrupted_at; /* in milliseconds; 0 until then */

static void request(int number)
{
    requested = 1;
    if (number != SIGINT)
        return;
    const long now = (long)(1000 * cpu_seconds());
    /* A wrapper such as timeout passes on the Ctrl-C that the terminal has just delivered. */
    enum { SAME_KEYSTROKE = 50 };
    if (!interrupted_at) {
        interrupted_at = now;
    } else if (now - interrupted_at > SAME_KEYSTROKE) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
}

const volatile sig_atomic_t *stop_on_signals(void)
{
    const struct sigaction action = {.sa_handler = request, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a write past `ulimit -f` then fails as any other does */
    return &requested;
}
