/* The cache of compiled models.
 *
 * An entry is KEY.so, where KEY is a hash of all that decides its content: the source, the headers,
 * the flags and the kind of processor. A process compiles in a scratch folder of its own and
 * renames the flushed result into place, so an entry is whole or absent however many race for it.
 * KEY.lock only saves work: where the file system has locks, one process compiles and the others
 * wait for up to a minute, and then find the entry or else the compiler's errors in KEY.log. */
#include "src/config/compile.h"

#include "io/base/file_sum.h"
#include "kernels/grid/digest.h"
#include "src/config/embedded.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 64, LOG_BYTES = 1 << 14, EXCERPT_BYTES = 600 };

/* The built-in models' floating-point flags. They come after the user's options, and so win. */
#define FLAGS                                                                                      \
    "-std=c11 -O3 -fPIC -shared -D_GNU_SOURCE -fno-fast-math -ffp-contract=off -fno-math-errno "   \
    "-fno-trapping-math -Werror=implicit-function-declaration -Werror=incompatible-pointer-types " \
    "-Werror=int-conversion -Werror=return-type -Wl,-z,defs -Wl,-Bsymbolic"

/* For interface 2, whose kernels can be large. GCC is to vectorise loops with more than 1,000
 * reads, and to cut short three searches whose time grows faster than a loop's length. The tuning
 * is that of the built-in models. */
#define LARGE_KERNELS                                                                              \
    " --param=loop-max-datarefs-for-datadeps=4000 --param=max-combine-insns=2 "                    \
    "--param=max-cselib-memory-locations=50 --param=lra-max-considered-reload-pseudos=20"
#ifdef __x86_64__
#define FLAGS2 FLAGS LARGE_KERNELS " -mtune=skylake"
#else
#define FLAGS2 FLAGS LARGE_KERNELS
#endif

/* How to compile a source, and the file ending of the result. */
typedef struct Recipe {
    const char *compiler, *flags, *ending;
    const char *if_absent; /* advice for a machine without that compiler */
    bool twice;            /* the second time in single precision */
} Recipe;

static void (*announcer)(const char *name);

void compile_announce_with(void (*announce)(const char *name))
{
    announcer = announce;
}

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

/* ---- Where entries go ---- */

/* Code found in the cache is run, so in a shared place the folder must be this user's own. */
static Status make_private(const char *folder, Error *error)
{
    struct stat about;
    if (mkdir(folder, 0700) != 0 && errno != EEXIST)
        return file_failure(folder, "create the cache of compiled models", error);
    if (lstat(folder, &about) == 0 && S_ISDIR(about.st_mode) && about.st_uid == geteuid() &&
        !(about.st_mode & (S_IWGRP | S_IWOTH)))
        return STATUS_OK;
    return FAIL(error, STATUS_FAILED,
                "%s: is not a private folder; set CURLEW_CACHE to a folder for compiled models",
                folder);
}

/* The path of an entry without its ending. A home folder may be read-only on compute nodes. */
static Status find_entry(const char *key, const char *ending, Path *entry, Error *error)
{
    const char *chosen = setting("CURLEW_CACHE"), *caches = setting("XDG_CACHE_HOME");
    const char *home = setting("HOME"), *temporary = setting("TMPDIR");
    Path folder = chosen   ? path_of("%s", chosen)
                  : caches ? path_of("%s/curlew", caches)
                           : path_of("%s/.cache/curlew", home ? home : "/dev/null");
    const Status made = file_make_folder(folder.text, error);
    *entry = path_of("%s/%s", folder.text, key);
    if (chosen)
        return made;
    if (made == STATUS_OK &&
        (access(folder.text, W_OK) == 0 || file_exists(path_of("%s%s", entry->text, ending).text)))
        return STATUS_OK;
    folder = path_of("%s/curlew-cache-%ld", temporary ? temporary : "/tmp", (long)geteuid());
    *entry = path_of("%s/%s", folder.text, key);
    return make_private(folder.text, error);
}

/* The installed compiler is not hashed, so that a node without one finds the same entry. */
static uint64_t hash_of(const Recipe *recipe, const char *code, uint64_t seed)
{
    struct utsname system = {0};
    uname(&system);
    uint64_t hash = checksum_text(recipe->flags, checksum_text(code, seed));
    hash = checksum_text(setting("CURLEW_CC"), checksum_text(system.machine, hash));
    for (const Embedded *header = model_headers; header->name; header++)
        hash = checksum_text(header->text, hash);
    return hash;
}

/* ---- One compilation ---- */

static void write_literal(FILE *stream, const char *text)
{
    for (fputc('"', stream); *text; text++)
        fprintf(stream, "\\%03o", (unsigned char)*text);
    fputc('"', stream);
}

/* The source is compiled in single precision, or else goes into the object as text too. */
static Status write_unit(const char *path, const char *name, const char *code, bool single,
                         Error *error)
{
    Draft draft;
    TRY(draft_open(&draft, path, error));
    fputs(single ? "#define CURLEW_SINGLE" : "const char " SOURCE_SYMBOL "[] = ", draft.stream);
    if (!single)
        write_literal(draft.stream, code);
    fputs(single ? "\n#line 1 " : ";\n#line 1 ", draft.stream);
    write_literal(draft.stream, name);
    fprintf(draft.stream, "\n%s\n", code);
    return draft_publish(&draft, false, error);
}

static Status write_sources(const char *scratch, const char *name, const char *code, Error *error)
{
    TRY(file_make_folder(path_of("%s/curlew", scratch).text, error));
    for (const Embedded *header = model_headers; header->name; header++)
        TRY(file_append(path_of("%s/curlew/%s", scratch, header->name).text, header->text,
                        strlen(header->text), error));
    TRY(write_unit(path_of("%s/model.c", scratch).text, name, code, false, error));
    return write_unit(path_of("%s/single.c", scratch).text, name, code, true, error);
}

/* The one that the user names, or else the one that built Curlew, or else the one on the PATH. */
static const char *choose_compiler(const char *variable, const char *built_with, const char *name)
{
    const char *chosen = setting(variable);
    return chosen ? chosen : access(built_with, X_OK) == 0 ? built_with : name;
}

static Status run_compiler(const Recipe *recipe, const char *scratch, bool *succeeded, Error *error)
{
    Path command = path_of("%s %s", recipe->compiler, recipe->flags),
         folder = path_of("%s", scratch);
    Path source = path_of("%s/model.c", scratch),
         object = path_of("%s/model%s", scratch, recipe->ending);
    Path single = path_of("%s/single.c", scratch);
    char *const last[] = {"-I",  folder.text, source.text,
                          "-o",  object.text, recipe->twice ? single.text : "-lm",
                          "-lm", NULL};
    char *argv[MOST_WORDS + sizeof last / sizeof *last], *rest = command.text;
    int count = 0;
    while (count < MOST_WORDS && (argv[count] = strtok_r(rest, " ", &rest)))
        count++;
    if (count == MOST_WORDS)
        return FAIL(error, STATUS_BAD_INPUT, "CURLEW_CC has too many words");
    memcpy((void *)(argv + count), (const void *)last, sizeof last);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, path_of("%s/log", scratch).text,
                                     O_WRONLY | O_CREAT, 0666);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child;
    const int refusal = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (refusal)
        return FAIL(error, STATUS_BAD_INPUT, "cannot run the compiler '%s': %s. %s", argv[0],
                    strerror(refusal), recipe->if_absent);
    /* If the host program ignores SIGCHLD there is no status, and only the output file tells. */
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    *succeeded = status == 0 && file_exists(object.text);
    return STATUS_OK;
}

/* Quotes the log from its first error. What comes later often only follows from that one. */
static Status report_errors(const char *name, const char *log, Error *error)
{
    char text[LOG_BYTES] = "";
    AUTO_STREAM FILE *stream = fopen(log, "re");
    if (stream)
        text[fread(text, 1, sizeof text - 1, stream)] = '\0';
    const char *first = strstr(text, "undefined reference");
    first = first ? first : strstr(text, "error: ");
    first = first ? first : text;
    while (first > text && first[-1] != '\n')
        first--;
    const char *end = memrchr(first, '\n', strnlen(first, EXCERPT_BYTES));
    return FAIL(error, STATUS_BAD_INPUT, "%s does not compile:\n%.*s\nThe whole log is %s", name,
                end ? (int)(end - first) : EXCERPT_BYTES, first, log);
}

static Status build_in(const Recipe *recipe, const char *scratch, const char *name,
                       const char *code, const char *entry, Error *error)
{
    bool succeeded = false;
    TRY(write_sources(scratch, name, code, error));
    TRY(run_compiler(recipe, scratch, &succeeded, error));
    const Path object = path_of("%s/model%s", scratch, recipe->ending),
               log = path_of("%s.log", entry);
    if (!succeeded) {
        TRY(file_rename(path_of("%s/log", scratch).text, log.text, error));
        return report_errors(name, log.text, error);
    }
    TRY(file_sync(object.text, error));
    return file_rename(object.text, path_of("%s%s", entry, recipe->ending).text, error);
}

static Status build(const Recipe *recipe, const char *name, const char *code, const char *entry,
                    Error *error)
{
    Path scratch = path_of("%s.XXXXXX", entry);
    if (!mkdtemp(scratch.text))
        return file_failure(scratch.text, "create the folder", error);
    if (announcer)
        announcer(name);
    const Status status = build_in(recipe, scratch.text, name, code, entry, error);
    file_remove_tree(scratch.text, false);
    return status;
}

/* The holder may have been suspended, so the wait is limited. */
static void await_lock(int lock)
{
    enum { TRIES = 600, PAUSE_MICROSECONDS = 100000 };
    for (int tried = 0;
         tried < TRIES && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tried++)
        usleep(PAUSE_MICROSECONDS);
}

static Status find_or_build(const Recipe *recipe, const char *name, const char *code, Path *object,
                            Error *error)
{
    char key[DIGEST_TEXT];
    digest_text((Digest){{hash_of(recipe, code, 1), hash_of(recipe, code, 2)}}, key);
    Path entry;
    TRY(find_entry(key, recipe->ending, &entry, error));
    *object = path_of("%s%s", entry.text, recipe->ending);
    if (file_exists(object->text))
        return STATUS_OK;

    const Path log = path_of("%s.log", entry.text);
    const uint64_t earlier_log = file_stamp(log.text);
    AUTO_FD const int lock =
        open(path_of("%s.lock", entry.text).text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock >= 0)
        await_lock(lock);
    if (file_exists(object->text))
        return STATUS_OK;
    if (file_stamp(log.text) != earlier_log)
        return report_errors(name, log.text, error);
    return build(recipe, name, code, entry.text, error);
}

Status compile_model(const char *name, const char *code, Variant variant, Path *object,
                     Error *error)
{
    const bool varies = strstr(code, "curlew/model2.h") || strstr(code, "curlew/schemes.h");
    const Path flags =
        !varies ? path_of(FLAGS)
        : variant.every
            ? path_of(FLAGS2)
            : path_of(
                  FLAGS2
                  " -DCURLEW_DIMS=%d -DCURLEW_FLUSHES=%d -DCURLEW_ISA=%d -DCURLEW_STRETCHED=%d%s",
                  variant.dims, variant.flushes, variant.isa, variant.stretched,
                  variant.precision == PRECISION_SINGLE ? " -DCURLEW_SINGLE=" : "");
    const Recipe recipe = {choose_compiler("CURLEW_CC", CURLEW_BUILD_CC, "cc"), flags.text, ".so",
                           "Set CURLEW_CC, or give model.file the .so that `curlew compile` makes "
                           "on a machine that has one. For typed equations, run `curlew check` "
                           "there, with the same cache and parallel.kernels",
                           varies && variant.every && !strstr(code, "#define CURLEW_SINGLE")};
    return find_or_build(&recipe, name, code, object, error);
}

Status compile_model_for_cuda(const Model *model, int dims, const char *code, const char *nvcc,
                              const char *flags, Path *image, Error *error)
{
    const Path all = model->interface == 1 ? path_of("%s", flags)
                                           : path_of("%s -DCURLEW_DIMS=%d%s", flags, dims,
                                                     model->wide ? "" : " -DCURLEW_SINGLE=");
    const Recipe recipe = {choose_compiler("CURLEW_NVCC", nvcc, "nvcc"), all.text, ".fatbin",
                           "Set CURLEW_NVCC"};
    return find_or_build(&recipe, model->name, code, image, error);
}
