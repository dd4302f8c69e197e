/* The list of built-in models, which CMake generates, and the cells that the classic ones have. */
#include "kernels/builtin_models.h"

#include "kernels/plan/interface.h"

#include <string.h>

#define ENTRY(name, symbol) extern const CurlewModel2 curlew_model_##symbol;
#include "model_list.h"
#undef ENTRY

/* A model has an entry for each precision. */
static const struct {
    const char *name;
    const void *declaration;
} built_in[] = {
#define ENTRY(name, symbol) {#name, &curlew_model_##symbol},
#include "model_list.h"
#undef ENTRY
    {NULL}};

/* The words of PinnCell32 that hold each field in single precision. Programs, checkpoints and
 * digests depend on them. */
static const struct {
    const char *name;
    CurlewWord word[CURLEW_WORDS];
} classic[] = {
    {"burgers", {CURLEW_PARAM_W}},
    {"curl_inversion",
     {CURLEW_PARAM_W, CURLEW_SPATIAL_U, CURLEW_SPATIAL_V, CURLEW_ADAPTIVE_GAIN, CURLEW_SPARE_0,
      CURLEW_SPARE_1, CURLEW_CELL_STATUS, CURLEW_COORDINATE_ID}},
    {"diffusion", {CURLEW_PARAM_W}},
    {"flow",
     {CURLEW_PARAM_W, CURLEW_SPATIAL_U, CURLEW_SPATIAL_V, CURLEW_SPARE_0, CURLEW_CELL_STATUS}},
    {"gray_scott", {CURLEW_SPATIAL_U, CURLEW_SPATIAL_V}}};

const char *builtin_name(int index)
{
    int at = 0;
    for (; built_in[at].name; at++)
        if ((at == 0 || strcmp(built_in[at].name, built_in[at - 1].name) != 0) && index-- == 0)
            break;
    return built_in[at].name;
}

static void mark_classic(Model *model)
{
    for (size_t i = 0; i < sizeof classic / sizeof *classic; i++) {
        if (strcmp(classic[i].name, model->name) != 0)
            continue;
        model->classic = true;
        model->pinn_cells = !model->wide;
        for (int field = 0; field < model->field_count; field++)
            if (model->pinn_cells || curlew_word_is_integer(classic[i].word[field]))
                model->fields[field].word = classic[i].word[field];
    }
}

bool builtin_model(const char *name, Precision precision, Model *model)
{
    bool found = false;
    for (int at = 0; built_in[at].name; at++) {
        Error ignored;
        if (strcmp(built_in[at].name, name) != 0)
            continue;
        found = model_adopt(built_in[at].declaration, model, &ignored) == STATUS_OK;
        mark_classic(model);
        if (model->wide == (precision == PRECISION_DEFAULT ? !model->classic : precision))
            break;
    }
    return found;
}
