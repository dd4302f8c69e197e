/* Keeps a list of hosts, and reads it from a host file. */
#include "src/launch/hosts/hostfile.h"

#include "io/base/encoding.h"
#include "io/base/file.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 4 << 20, MAX_SLOTS_OF_A_HOST = 65536 };

#define BLANKS " \t\r"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static const char *const DEFAULT_VARIABLES[] = {"PRTE_MCA_prte_default_hostfile",
                                                "OMPI_MCA_orte_default_hostfile", "HYDRA_HOST_FILE",
                                                "I_MPI_HYDRA_HOST_FILE", NULL};

void hosts_free(Hosts *hosts)
{
    free(hosts->host);
    *hosts = (Hosts){0};
}

int hosts_find(const Hosts *hosts, const char *name)
{
    int index = hosts->count - 1;
    while (index >= 0 && strcasecmp(hosts->host[index].name, name) != 0)
        index--;
    return index;
}

Status hosts_add(Hosts *hosts, const char *name, int slots, Error *error)
{
    if (hosts->count == MAX_HOSTS)
        return FAIL(error, STATUS_BAD_INPUT, "a job may have %d hosts at most", MAX_HOSTS);
    if (!hosts->host && !(hosts->host = allocate(MAX_HOSTS, sizeof(Host), error)))
        return error->status;
    Host *host = &hosts->host[hosts->count++];
    snprintf(host->name, sizeof host->name, "%s", name);
    host->slots = slots;
    return STATUS_OK;
}

int hosts_slots(const Hosts *hosts)
{
    int slots = 0;
    for (const Host *host = hosts->host; host < hosts->host + hosts->count; host++)
        slots += host->lost ? 0 : host->slots;
    return slots;
}

static Status read_count(const char *word, int *count, Error *error)
{
    char *end = NULL;
    const long number = word ? strtol(word, &end, 10) : 0;
    *count = (int)number;
    if (number >= 1 && number <= MAX_SLOTS_OF_A_HOST && !*end)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT, "expected a number of slots from 1 to %d, found '%.40s'",
                MAX_SLOTS_OF_A_HOST, word ? word : "");
}

/* Reads the settings that follow a host's name. `*slots` stays as it is if they give none. */
static Status read_settings(char *rest, int *slots, Error *error)
{
    int most = 0;
    for (const char *key; (key = strtok_r(rest, BLANKS "=", &rest));) {
        const bool limits = !strcasecmp(key, "max_slots") || !strcasecmp(key, "max-slots");
        if (!limits && strcasecmp(key, "slots") != 0 && strcasecmp(key, "cpu") != 0)
            return FAIL(error, STATUS_BAD_INPUT,
                        "expected slots=N after the name, found '%.40s'; give one host a line",
                        key);
        TRY(read_count(strtok_r(rest, BLANKS "=", &rest), limits ? &most : slots, error));
    }
    *slots = *slots ? *slots : most;
    return STATUS_OK;
}

/* A host that is listed again gets more slots; each line that gives no number then counts as 1. */
static Status read_line(char *line, Hosts *hosts, Error *error)
{
    line[strcspn(line, "#")] = '\0';
    char *name = strtok_r(line, BLANKS, &line);
    if (!name)
        return STATUS_OK;
    char *at = strchr(name, '@');
    if (at) {
        *at = '\0';
        const struct passwd *user = getpwuid(geteuid());
        if (!user || strcmp(user->pw_name, name) != 0)
            return FAIL(error, STATUS_BAD_INPUT,
                        "names the user '%.40s', but a job must run as you on every host", name);
        name = at + 1;
    }
    int slots = 0;
    char *colon = strchr(name, ':');
    if (colon) {
        *colon = '\0';
        TRY(read_count(colon + 1, &slots, error));
    }
    if (!*name || *name == '-' || name[strspn(name, NAME_LETTERS)] || strlen(name) >= HOST_TEXT)
        return FAIL(error, STATUS_BAD_INPUT,
                    "expected the name or IPv4 address of one host, found '%.40s'", name);
    TRY(read_settings(line, &slots, error));
    const int known = hosts_find(hosts, name);
    if (known < 0)
        return hosts_add(hosts, name, slots, error);
    int *total = &hosts->host[known].slots;
    *total = (*total ? *total : 1) + (slots ? slots : 1);
    return read_count(path_of("%d", *total).text, total, error);
}

/* `text` has space for three times the largest file. */
static Status read_text(const char *path, char *text, Error *error)
{
    AUTO_FREE char *bytes = allocate(MAX_FILE_BYTES + 1, 1, error);
    if (!bytes)
        return error->status;
    AUTO_STREAM FILE *file = fopen(path, "re");
    size_t length = file ? fread(bytes, 1, MAX_FILE_BYTES + 1, file) : 0, bom = 0;
    if (!file || ferror(file))
        return FAIL(error, STATUS_BAD_INPUT, "%s", strerror(errno));
    if (length > MAX_FILE_BYTES)
        return FAIL(error, STATUS_BAD_INPUT, "a host file may have %d MB at most",
                    MAX_FILE_BYTES >> 20);
    const Encoding encoding = encoding_of(bytes, length, &bom);
    const char *start = bytes + bom;
    char *end = text;
    length -= bom;
    TRY(encoding_decode(encoding, &start, &length, &end, error));
    return text + strlen(text) == end ? STATUS_OK : FAIL(error, STATUS_BAD_INPUT, "is not text");
}

Status hostfile_read(const char *path, Hosts *hosts, Error *error)
{
    AUTO_FREE char *text = allocate(3 * MAX_FILE_BYTES + 1, 1, error);
    if (!text || read_text(path, text, error) != STATUS_OK)
        return error_context(error, "%s", path);
    char *rest = text;
    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    for (int number = 1; rest; number++)
        if (read_line(strsep(&rest, line_end), hosts, error) != STATUS_OK)
            return error_context(error, "%s:%d", path, number);
    return hosts->count ? STATUS_OK : FAIL(error, STATUS_BAD_INPUT, "%s: lists no host", path);
}

const char *hostfile_default(void)
{
    for (const char *const *variable = DEFAULT_VARIABLES; *variable; variable++) {
        const char *path = getenv(*variable);
        if (path && *path && strcmp(path, "none") != 0)
            return path;
    }
    return NULL;
}

void hostfile_forget_default(void)
{
    for (const char *const *variable = DEFAULT_VARIABLES; *variable; variable++)
        unsetenv(*variable);
}
