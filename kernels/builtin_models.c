/* The list of built-in models, which CMake generates from the files in kernels/models. */
#include "kernels/builtin_models.h"

#include <string.h>

#define ENTRY(name) extern const CurlewModel curlew_model_##name;
#include "model_list.h"
#undef ENTRY

static const CurlewModel *const built_in[] = {
#define ENTRY(name) &curlew_model_##name,
#include "model_list.h"
#undef ENTRY
    NULL};

const CurlewModel *model_at(int index)
{
    return built_in[index];
}

const CurlewModel *model_named(const char *name)
{
    const CurlewModel *const *model = built_in;
    while (*model && strcmp((*model)->name, name) != 0)
        model++;
    return *model;
}
