#include "src/config/config.h"
#include "tests/support/expect.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char plain[] = "model:\n"
                            "  name: gray_scott\n"
                            "grid:\n"
                            "  cells: [8, 4]\n"
                            "time:\n"
                            "  steps: 10\n";

static const char full[] =
    "Model: {Name: Curl_Inversion, SOURCE: Stream, stream: sin(x - t), gain_max: None}\n"
    "grid: {cells: 8x4, lower: [-1, 2], upper: 2*pi}\n"
    "boundary:\n"
    "  all: {dirichlet: 1/4}\n"
    "  x_low: {param_w: {neumann: -2}}\n"
    "  y_low: periodic\n"
    "  y_high: Periodic\n"
    "initial: {spatial_u: {file: /data/a.h5, dataset: /u}, weight_u: 'x > 0 ? 1 : 0'}\n"
    "time: {end: 1d-1, dt: 1e-3, limit: 50, wall_minutes: 2*60}\n"
    "output: {dir: 'a b', interval: 0.01, fields: [control, param_w], probes: {Mid: [0, 2*pi]}}\n"
    "checkpoint: {every: 1e3}\n"
    "parallel: {kernels: avx2, shards: [2, 3], hang_timeout: 2, standby: 1}\n"
    "drills: [{fault: nan, step: 3, rank: 2, phase: commit, target: mirror, launch: -1}]\n"
    "sweep: {model.viscosity: [1, 2]}\n";

/* `words` holds overrides, separated by semicolons. */
static Status try_load(const char *path, const char *text, const char *words, Config **config,
                       Error *error)
{
    char copy[256], *overrides[8], *rest = NULL;
    int count = 0;
    snprintf(copy, sizeof copy, "%s", words);
    for (char *word = strtok_r(copy, ";", &rest); word; word = strtok_r(NULL, ";", &rest))
        overrides[count++] = word;
    return config_parse(path, text, count, overrides, config, error);
}

static Config *load(const char *text, const char *words)
{
    Error error;
    Config *config = NULL;
    expect_ok(try_load("my.run.yaml", text, words, &config, &error), &error);
    return config;
}

static void expect_bad(const char *text, const char *words, const char *message)
{
    Error error;
    Config *config = NULL;
    expect_refusal(try_load("a.yaml", text, words, &config, &error), &error, message);
    assert_null(config);
}

static CurlewValue value_of(const Config *config, const char *name)
{
    int index = 0;
    while (strcmp(config->model->parameters[index].name, name) != 0)
        index++;
    return config->setup.value[index];
}

static void defaults_are_filled_in(void **state)
{
    (void)state;
    Config *config = load(plain, "");
    const Grid *grid = &config->setup.grid;
    assert_true(grid->dims == 2 && grid->cells[2] == 1 && grid->spacing[1] == 0.25);
    assert_true(value_of(config, "Du").number == 2e-5);
    assert_int_equal(config->setup.boundary[1][1][1].kind, CURLEW_NEUMANN);
    assert_string_equal(config->initial[0].expression, "1");
    assert_true(config->time.steps == 10 && config->time.end == -1 && config->time.dt == 0);
    assert_int_equal(config->time.check_every, 100);
    assert_string_equal(config->output.dir, "out/my.run");
    assert_true(config->output.fields[0] == 3 && config->output.history_every == 100);
    assert_true(config->checkpoint.every == 0 && config->checkpoint.minutes == 30);
    assert_true(config->parallel.kernels == -1 && config->parallel.stall_timeout == 300);
    assert_true(config->parallel.threads == 1 && config->parallel.shards[0] == 0);
    config_free(config);
}

static void expect_full_problem(const Config *config)
{
    const Setup *setup = &config->setup;
    assert_string_equal(config->model->name, "curl_inversion");
    assert_true(value_of(config, "source").number == 1 && value_of(config, "stream").varies);
    assert_true(isinf(value_of(config, "gain_max").number) && config->plan.warning);
    assert_true(setup->grid.lower[1] == 2 && setup->grid.spacing[0] == (2 * M_PI + 1) / 8);
    assert_true(setup->boundary[0][0][0].kind == CURLEW_NEUMANN);
    assert_true(setup->boundary[0][0][0].value == -2);
    assert_true(setup->boundary[1][0][0].kind == CURLEW_DIRICHLET);
    assert_true(setup->boundary[0][0][1].value == 0.25);
    assert_true(setup->boundary[7][1][1].kind == CURLEW_PERIODIC);
    assert_string_equal(config->initial[1].file, "/data/a.h5");
    assert_string_equal(config->initial[1].dataset, "/u");
    assert_string_equal(config->initial[4].expression, "x > 0 ? 1 : 0");
    assert_null(config->initial[6].expression);
}

static void expect_full_run(const Config *config)
{
    assert_true(config->time.end == 0.1 && config->time.steps == -1 && config->time.dt == 1e-3);
    assert_true(config->time.limit == 50 && config->time.wall_minutes == 120);
    assert_string_equal(config->output.dir, "a b");
    assert_int_equal(config->output.fields[0], 1 | 1 << 8);
    assert_string_equal(config->output.probe[0].name, "Mid");
    assert_true(config->output.probes == 1 && config->output.probe[0].at[1] == 2 * M_PI);
    assert_true(config->checkpoint.every == 1000 && config->checkpoint.minutes == 0);
    assert_true(config->parallel.kernels == CURLEW_AVX2 && config->parallel.stall_timeout == 60);
    assert_memory_equal(config->parallel.shards, ((int[]){2, 3, 1}), 3 * sizeof(int));
    const Drill *drill = config->drill;
    assert_true(config->drills == 1 && drill->fault == DRILL_NAN && drill->phase == PHASE_COMMIT);
    assert_true(drill->target == TARGET_MIRROR && drill->step == 3 && drill->rank == 2);
    assert_true(drill->times == 1 && drill->launch == -1);
}

static void every_key_arrives_and_the_resolved_deck_gives_the_same(void **state)
{
    (void)state;
    Config *config = load(full, ""), *again = load(config->text, "");
    expect_full_problem(config);
    expect_full_run(config);
    expect_full_problem(again);
    expect_full_run(again);
    assert_string_equal(again->text, config->text);
    assert_string_equal(config->initial[1].where, "my.run.yaml:8: initial.spatial_u");
    config_free(config);
    config_free(again);
}

static void a_constant_field_parameter_has_a_number_and_a_spec(void **state)
{
    (void)state;
    Config *config = load(plain, "model.name=diffusion;model.source=1/2;grid.cells=1e3");
    assert_false(value_of(config, "source").varies);
    assert_true(value_of(config, "source").number == 0.5);
    assert_string_equal(config->input[1].expression, "1/2");
    assert_true(config->setup.grid.dims == 1 && config->setup.grid.cells[0] == 1000);
    config_free(config);
}

static void an_override_replaces_its_alternative(void **state)
{
    (void)state;
    Config *config = load(full, "time.steps=7;output.every=2;checkpoint.minutes=5;time.dt=null;"
                                "boundary.all.neumann=3");
    assert_true(config->time.steps == 7 && config->time.end == -1 && config->time.dt == 0);
    assert_true(config->output.every == 2 && config->output.interval == 0);
    assert_true(config->checkpoint.minutes == 5 && config->checkpoint.every == 0);
    assert_int_equal(config->setup.boundary[0][0][1].kind, CURLEW_NEUMANN);
    config_free(config);
}

static void input_files_are_found_from_where_they_were_named(void **state)
{
    (void)state;
    char here[PATH_MAX], expected[PATH_MAX + 32];
    mkdir("decks", 0777);
    assert_non_null(getcwd(here, sizeof here));
    Error error;
    Config *config = NULL;
    expect_ok(try_load("decks/a.yaml",
                       "{model: {name: gray_scott}, grid: {cells: 4x4}, time: {end: 1},"
                       " initial: {u: {file: ./u.npy}}}",
                       "initial.v.file=v.npy", &config, &error),
              &error);
    snprintf(expected, sizeof expected, "%s/decks/u.npy", here);
    assert_string_equal(config->initial[0].file, expected);
    assert_non_null(strstr(config->text, expected));
    snprintf(expected, sizeof expected, "%s/v.npy", here);
    assert_string_equal(config->initial[1].file, expected);
    config_free(config);
}

static void a_model_with_walls_takes_wall_conditions(void **state)
{
    (void)state;
    Config *config =
        load(plain, "model.name=flow;boundary.y_high.no_slip=2;boundary.y_low=free_slip");
    const Setup *setup = &config->setup;
    assert_true(setup->boundary[0][0][0].kind == CURLEW_NO_SLIP &&
                setup->boundary[0][0][0].value == 0);
    assert_true(setup->boundary[0][1][0].kind == CURLEW_FREE_SLIP);
    assert_true(setup->boundary[0][1][1].kind == CURLEW_NO_SLIP &&
                setup->boundary[0][1][1].value == 2);
    config_free(config);
    expect_bad(plain, "model.name=flow;boundary.all=neumann", "but not neumann");
}

static void mistakes_in_a_deck_get_their_line(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"  stpes: 3\n", "a.yaml:7: time.stpes: unknown key 'stpes'; did you mean 'steps'?"},
        {"ouput: {}\n", "a.yaml:7: ouput: unknown key 'ouput'; did you mean 'output'?"},
        {"dt: 1\n", "a.yaml:7: dt: unknown key here; did you mean 'time.dt'?"},
        {"  output: {}\n", "'output' is a section"},
        {"time.dt: 1\n", "indent 'dt:' under 'time:'"},
        {"  end: 1\n", "a.yaml:7: time.end: give end or steps, not both"},
        {"  dt:\n", "a.yaml:7: time.dt: expected a number above 0, or auto; found no value"},
        {"  dt: 1e-3x\n", "a.yaml:7: time.dt: expected a number"},
        {"boundary: periodic\n", "as in `boundary: {all: periodic}`"},
        {"boundary: {all: {dirichlet:0}}\n", "colon needs a space"},
        {"boundary:\n  x_high: periodic\n", "a.yaml:8: boundary.x_high: periodic must hold"},
        {"drills:\n- {fault: kill}\n", "a.yaml:8: drills.0: step is required"},
        {"sweep: [1]\n", "a.yaml:7: sweep: expected keys"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "%s%s", plain, cases[i][0]);
        expect_bad(text, "", cases[i][1]);
    }
    expect_bad("", "", "a.yaml: model: name is required");
    expect_bad("x,y\n1,2\n", "", "a.yaml: expected a deck");
    expect_bad("model: {nmae: burgers}", "", "a.yaml:1: model: name is required");
    expect_bad("grid: {cells: 9}\nmodel:\n  name: curl_inversion\n  source: stream\n", "",
               "a.yaml:4: model.source: the stream source needs");
}

static void bad_values_are_refused_with_the_cause(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"model.name=grey-scott", "command line: model.name: unknown model 'grey-scott'; did you"},
        {"model.viscosity=null", "unknown key 'viscosity'; expected one of name, file, code, Du"},
        {"model.F=-1", "expected a number, 0 or more; found '-1'"},
        {"model.F=1e39", "too large"},
        {"model.integrator=rk4", "expected euler or rk3; found 'rk4'"},
        {"model.compensated=maybe", "expected true or false"},
        {"grid.cells=512",
         "gray_scott does not run in 1-D; give a size for each axis, as [256, 256]"},
        {"grid.cells=512*512", "as [512, 256] or 512x256"},
        {"grid.cells=512,512", "as [512, 256] or 512x256"},
        {"grid.cells=2x2x2x2", "1 to 3 whole numbers"},
        {"grid.cells=[]", "1 to 3 whole numbers"},
        {"grid.cells=[8, 0]", "grid.cells.1: expected a whole number from 1"},
        {"grid.cells=[8, 2.5]", "expected a whole number"},
        {"grid.cells=[1e9, 1e9, 1e9]", "1e+27 cells would need"},
        {"grid.lower=[0]", "expected a list of 2"},
        {"grid.lower=[0, 1]", "along y, upper (1) must be above lower (1)"},
        {"grid.upper=1e-30", "too narrow"},
        {"boundary.z_low=neumann", "a 2-D grid has no z faces"},
        {"boundary.all=dirichlet", "needs a value"},
        {"boundary.all=no_slip", "takes neumann, dirichlet, robin or periodic, but not no_slip"},
        {"boundary.all={periodic: true}", "takes no value"},
        {"boundary.all={dirichlet: 0, neumann: 0}", "both the value and the gradient"},
        {"boundary.all={dirichlet: 0, periodic: 0}", "expected one condition"},
        {"boundary.all={dirichlet: 0, u: neumann}", "or name each field"},
        {"boundary.all={dirichet: 0}", "did you mean 'dirichlet'?"},
        {"boundary.all={dirichlet: sin(z)}", "uses z, which a 2-D grid does not have"},
        {"boundary.all=robin", "robin needs h and value"},
        {"boundary.all={robin: {h: 1}}", "robin needs h and value"},
        {"boundary.all={robin: {h: 1, valeu: 0}}", "did you mean 'value'?"},
        {"boundary.all={robin: {h: -1, value: 0}}", "0 or more"},
        {"boundary.all={absorbing: 0.1}", "needs model.name: equations"},
        {"boundary.solid=neumann", "needs model.name: equations"},
        {"boundary.all={u: periodic}", "for every field"},
        {"initial.u=z", "uses z, which a 2-D grid does not have"},
        {"initial.u=start.npy", "write {file: start.npy}"},
        {"initial.u={dataset: /u}", "file is required"},
        {"initial.u={file: a.h5, dataset: u, column: u}", "not both"},
        {"model.name=curl_inversion;initial.cell_status=1", "a deck cannot set it"},
        {"time.steps=null", "one of end and steps is required"},
        {"time.steps=1;time.end=1", "not both"},
        {"time.steps=1e19", "too large"},
        {"time.dt=0", "above 0"},
        {"output.dir=''", "expected a path"},
        {"output.fields=[]", "expected a list of names"},
        {"output.fields=[u, pressure]", "unknown field 'pressure'"},
        {"output.probes.a=[0.5, 1.5]", "y = 1.5 is outside the grid"},
        {"output.probes.a=0.5", "expected a list of 2"},
        {"du=1", "did you mean 'model.Du'?"},
        {"model.v=1", "did you mean 'initial.v'?"},
        {"parallel.shards=[1e6, 1e6]", "shards in all"},
        {"drills=[{fault: slow, step: 1}]", "needs seconds"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_bad(plain, cases[i][0], cases[i][1]);
}

static void lists_are_limited(void **state)
{
    (void)state;
    char probes[2048], drills[2048];
    int p = snprintf(probes, sizeof probes, "%soutput:\n probes:\n", plain);
    int d = snprintf(drills, sizeof drills, "%sdrills:\n", plain);
    for (int i = 0; i <= MAX_PROBES; i++)
        p += snprintf(probes + p, sizeof probes - (size_t)p, "  p%d: [0, 0]\n", i);
    for (int i = 0; i <= MAX_DRILLS; i++)
        d += snprintf(drills + d, sizeof drills - (size_t)d, "- {fault: kill, step: %d}\n", i);
    expect_bad(probes, "", "more than 16 probes");
    expect_bad(drills, "", "more than 32 drills");
}

/* `resume` and `restart` are words of the refusals, or NULL where the change is allowed. */
static void expect_change(const char *deck, const char *words, const char *resume,
                          const char *restart)
{
    Config *before = load(deck, ""), *now = load(deck, words);
    Error error;
    bool changed = !resume;
    Status status = config_check_resume(now, before->text, &error);
    if (resume)
        expect_refusal(status, &error, resume);
    else
        expect_ok(status, &error);
    status = config_check_restart(now, before->text, &changed, &error);
    if (restart)
        expect_refusal(status, &error, restart);
    else
        expect_ok(status, &error);
    assert_int_equal(changed, resume != NULL);
    config_free(before);
    config_free(now);
}

static void a_resume_may_change_spelling_and_how_the_run_is_made(void **state)
{
    (void)state;
    const char *const cases[] = {"time.steps=99;time.wall_minutes=1;time.limit=auto",
                                 "output={};checkpoint.minutes=1;parallel.threads=2;drills=[]",
                                 "model.stream=SIN(x-t);time.dt=0.001;time.check_every=100",
                                 "model.learning_rate=1/200;initial.param_w=0.0",
                                 "boundary.x_high={dirichlet: 0.25};grid.cells=[8, 4]",
                                 "initial.spatial_u.file=/moved/a.h5"};
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_change(full, cases[i], NULL, NULL);
}

static void other_changes_are_refused_by_name(void **state)
{
    (void)state;
    expect_change(plain, "model.F=0.05",
                  "model.F is 0.05, but the checkpoint was written with 0.04;", NULL);
    expect_change(plain, "grid.upper=2", "grid.upper is [2, 2], but", NULL);
    expect_change(plain, "boundary.all=periodic", "boundary.all is periodic, but", NULL);
    expect_change(plain, "boundary.y_high.v.neumann=1",
                  "boundary.y_high is {u: neumann, v: {neumann: 1}}, but", NULL);
    expect_change(plain, "initial.v=x", "initial.v is x, but", NULL);
    expect_change(plain, "time.dt=0.5", "written with auto", NULL);
    expect_change(plain, "time.check_every=7", "time.check_every is 7", NULL);
    expect_change(full, "model.stream=sin(x+t)", "model.stream", NULL);
    expect_change(full, "initial.spatial_u.file=/data/b.h5", "initial.spatial_u", NULL);
    expect_change(plain, "grid.cells=4x8", "grid.cells is [4, 8]", "written with [8, 4]");
    expect_change(plain, "model.name=burgers", "model.name is burgers", "with gray_scott");
    expect_change(plain, "model.F=0.05;model.compensated=on", "model.compensated is true",
                  "what a cell holds");
}

static uint32_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33);
}

/* Whatever damage is accepted must resolve to a deck that loads to the same text and resumes. */
static void damaged_decks_are_refused_or_resolve_to_a_fixed_point(void **state)
{
    (void)state;
    const char alphabet[] = " \n\t:,-[]{}&*!?'\"#~.019ex()\xff";
    const char *rounds = getenv("CURLEW_FUZZ_ROUNDS");
    uint64_t seed = 1;
    int accepted = 0;
    for (long round = rounds ? strtol(rounds, NULL, 10) : 2000; round > 0; round--) {
        char text[sizeof full];
        memcpy(text, full, sizeof full);
        for (uint32_t edits = 1 + next_random(&seed) % 2; edits > 0; edits--) {
            const size_t at = next_random(&seed) % strlen(text);
            const size_t gap = next_random(&seed) % 16;
            if (gap < 8 && at + gap < strlen(text))
                memmove(text + at, text + at + gap, strlen(text + at + gap) + 1);
            else
                text[at] = alphabet[next_random(&seed) % (sizeof alphabet - 1)];
        }
        Error error;
        Config *config = NULL;
        const Status status = try_load("a.yaml", text, "", &config, &error);
        if (status != STATUS_OK) {
            expect_refusal(status, &error, "a.yaml");
            continue;
        }
        Config *again = load(config->text, "");
        assert_string_equal(again->text, config->text);
        expect_ok(config_check_resume(config, config->text, &error), &error);
        config_free(again);
        config_free(config);
        accepted++;
    }
    assert_true(accepted > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_filled_in),
        cmocka_unit_test(every_key_arrives_and_the_resolved_deck_gives_the_same),
        cmocka_unit_test(a_constant_field_parameter_has_a_number_and_a_spec),
        cmocka_unit_test(an_override_replaces_its_alternative),
        cmocka_unit_test(input_files_are_found_from_where_they_were_named),
        cmocka_unit_test(a_model_with_walls_takes_wall_conditions),
        cmocka_unit_test(mistakes_in_a_deck_get_their_line),
        cmocka_unit_test(bad_values_are_refused_with_the_cause),
        cmocka_unit_test(lists_are_limited),
        cmocka_unit_test(a_resume_may_change_spelling_and_how_the_run_is_made),
        cmocka_unit_test(other_changes_are_refused_by_name),
        cmocka_unit_test(damaged_decks_are_refused_or_resolve_to_a_fixed_point)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
