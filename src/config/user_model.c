/* Loads a user's model: reads or compiles it, opens the shared object, and finds the model in
 * it. */
#include "src/config/user_model.h"

#include "io/base/encoding.h"
#include "io/base/text.h"
#include "kernels/grid/digest.h"
#include "kernels/plan/interface.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define MODEL_SYMBOL "curlew_model"

enum { LONGEST_OBJECT = 256 << 20 };

typedef struct Bytes {
    char *data; /* with a NUL after the last */
    size_t count;
} Bytes;

static void bytes_free(Bytes *bytes)
{
    free(bytes->data);
}

static Status read_whole(const char *path, int64_t most, Bytes *bytes, Error *error)
{
    AUTO_FD const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    struct stat about;
    if (fstat(fd, &about) != 0 || !S_ISREG(about.st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "%s: is not a file", path);
    if (about.st_size > most)
        return FAIL(error, STATUS_BAD_INPUT, "%s: a model may have %" PRId64 " KiB at most", path,
                    most >> 10);
    bytes->count = (size_t)about.st_size;
    bytes->data = allocate(bytes->count + 1, 1, error);
    return bytes->data ? file_read_at(fd, path, bytes->data, about.st_size, 0, error)
                       : STATUS_FAILED;
}

/* The source goes into a deck, which is UTF-8, and must not change with the editor that saved it.
 * Bytes of an older encoding can only be in comments and help, and become question marks. */
static Status read_source(const char *path, char **code, Error *error)
{
    AUTO(bytes_free) Bytes saved = {0};
    TRY(read_whole(path, LONGEST_SOURCE, &saved, error));
    if (strlen(saved.data) != saved.count)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: expected C source, but the file is binary or UTF-16; save it as UTF-8",
                    path);
    size_t bom;
    encoding_of(saved.data, saved.count, &bom);
    char *out = *code = encoding_repair(saved.data + bom, "?", error);
    if (!out)
        return STATUS_FAILED;
    for (const char *from = *code; *from; from++)
        if (from[0] != '\r' || from[1] != '\n')
            *out++ = (char)(*from == '\r' ? '\n' : *from);
    *out = '\0';
    return STATUS_OK;
}

/* The symbol may have any ending, so that a copy of a built-in model works as it stands. The
 * loader cannot list names, but they are all among the object's bytes. */
static Status find_model(const UserModel *user, Bytes object, const void **found, Error *error)
{
    const void *in[2] = {NULL, NULL}; /* single and double precision */
    const char *end = object.data + object.count;
    for (const char *at = object.data;
         (at = memmem(at, (size_t)(end - at), MODEL_SYMBOL, strlen(MODEL_SYMBOL))); at++) {
        const CurlewModel2 *model = dlsym(user->handle, at);
        if (!model)
            continue;
        const bool wide = model->interface == 2 && model->real_bytes == sizeof(double);
        if (in[wide] && in[wide] != model)
            return FAIL(error, STATUS_BAD_INPUT, "it defines more than one " MODEL_SYMBOL);
        in[wide] = model;
    }
    const bool wide = user->variant.precision != PRECISION_SINGLE;
    if ((*found = in[wide] ? in[wide] : in[!wide]))
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "expected `const CurlewModel " MODEL_SYMBOL " = {...};`, and not static, or in "
                "interface 2 CURLEW_MODEL(...); `curlew new` writes an example");
}

static Status take_model(UserModel *user, Bytes object, Error *error)
{
    const void *declaration = NULL;
    TRY(find_model(user, object, &declaration, error));
    TRY(model_adopt(declaration, &user->model, error));
    TRY(declaration_check(&user->model, user->variant.exact_names, error));
    if (user->code)
        return STATUS_OK;
    const char *code = dlsym(user->handle, SOURCE_SYMBOL);
    user->code = code ? text_format(error, "%s", code)
                      : text_format(error, "/* A shared object with checksum %016" PRIx64 " */\n",
                                    checksum_bytes(object.data, object.count, 0));
    return user->code ? STATUS_OK : STATUS_FAILED;
}

static Status load(UserModel *user, const char *path, Error *error)
{
    AUTO(bytes_free) Bytes object = {0};
    TRY(read_whole(user->object.text, LONGEST_OBJECT, &object, error));
    if (!(user->handle = dlopen(user->object.text, RTLD_NOW | RTLD_LOCAL)))
        return FAIL(error, STATUS_BAD_INPUT, "cannot load %s", dlerror());
    return take_model(user, object, error) == STATUS_OK ? STATUS_OK
                                                        : error_context(error, "%s", path);
}

bool user_model_is_prebuilt(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".so") == 0;
}

bool user_model_is_meant(const char *word)
{
    const char *ending = strrchr(word, '.');
    return user_model_is_prebuilt(word) || (ending && strcasecmp(ending, ".c") == 0);
}

static Status open_prebuilt(UserModel *user, const char *path, const char *code, Error *error)
{
    /* The loader would search its own folders for a bare name. */
    user->object = path_of("%s%s", strchr(path, '/') ? "" : "./", path);
    TRY(load(user, path, error));
    if (!code || strcmp(code, user->code) == 0)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s has changed since this deck was written; set model.code=null to run it anyway",
                path);
}

static Status open_source(UserModel *user, const char *path, const char *code, Error *error)
{
    if (!code)
        TRY(read_source(path, &user->code, error));
    else if (!(user->code = text_format(error, "%s", code)))
        return STATUS_FAILED;
    TRY(compile_model(path, user->code, user->variant, &user->object, error));
    return load(user, path, error);
}

Status user_model_open(const char *path, const char *code, Variant variant, UserModel *user,
                       Error *error)
{
    *user = (UserModel){.variant = variant};
    return (user_model_is_prebuilt(path) ? open_prebuilt : open_source)(user, path, code, error);
}

void user_model_close(UserModel *user)
{
    if (user->handle)
        dlclose(user->handle);
    free(user->code);
}
