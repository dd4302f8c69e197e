/* Through the shared library: streaming and repeated creation leave memory as it was. */
#include <curlew.h>

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 64, FRAMES = 1000000, LIVES = 200 };

static const char stream[] = "model: {name: curl_inversion, source: stream, stream: feed}\n"
                             "grid: {cells: [64]}\n"
                             "time: {steps: 2e6}\n";
static const char decay[] = "model: {name: diffusion}\n"
                            "grid: {cells: [24, 16]}\n"
                            "initial: {u: noise(1)}\n"
                            "time: {steps: 50}\n"
                            "output: {dir: folder, probes: {a: [0.5, 0.5]}}\n";

typedef struct Usage {
    long heap, mapped, files;
} Usage;

static Usage usage(void)
{
    Usage now = {(long)mallinfo2().uordblks};
    char pages[32] = "";
    FILE *statm = fopen("/proc/self/statm", "r");
    DIR *files = opendir("/proc/self/fd");
    if (!statm || !files || !fgets(pages, sizeof pages, statm))
        abort();
    now.mapped = strtol(pages, NULL, 10) - (long)(mallinfo2().arena / 4096);
    while (readdir(files))
        now.files++;
    closedir(files);
    fclose(statm);
    return now;
}

/* A sanitizer holds freed memory back, and looks for leaks itself. */
static int grew(const char *what, Usage before)
{
    const Usage after = usage();
    printf("%s: heap %+ld bytes, other memory %+ld pages, files %+ld\n", what,
           after.heap - before.heap, after.mapped - before.mapped, after.files - before.files);
#ifdef __SANITIZE_ADDRESS__
    return after.files > before.files;
#else
    return after.heap > before.heap || after.mapped > before.mapped || after.files > before.files;
#endif
}

static CurlewError error;

static void expect(CurlewStatus found, CurlewStatus wanted)
{
    if (found == wanted)
        return;
    fprintf(stderr, "status %d, not %d: %s\n", found, wanted, error.message);
    exit(1);
}

static void feed(CurlewSimulation *simulation, int frames)
{
    float frame[CELLS];
    for (int n = 0; n < frames; n++) {
        for (int i = 0; i < CELLS; i++)
            frame[i] = (float)((n + i) % 100) / 100;
        expect(curlew_feed(simulation, "stream", frame, 1, &error), CURLEW_OK);
        expect(curlew_step(simulation, 1, &error), CURLEW_OK);
    }
}

static int streaming_grows(void)
{
    CurlewSimulation *simulation;
    expect(curlew_create(MPI_COMM_NULL, &(CurlewOptions){.text = stream}, &simulation, &error),
           CURLEW_OK);
    feed(simulation, 1000);
    (void)usage();
    const Usage before = usage();
    feed(simulation, FRAMES);
    const int failed =
        grew("a million frames", before) || curlew_clock(simulation).step != FRAMES + 1000;
    curlew_destroy(simulation);
    return failed;
}

/* One of each kind: refused, fed, and with files or without. */
static void live(int lives)
{
    for (int life = 0; life < lives; life++) {
        CurlewSimulation *simulation;
        const char *const missing[] = {"initial.u={file: absent.npy}", NULL};
        CurlewOptions options = {.text = decay, .overrides = missing};
        expect(curlew_create(MPI_COMM_NULL, &options, &simulation, &error), CURLEW_BAD_INPUT);

        options = (CurlewOptions){.text = stream};
        expect(curlew_create(MPI_COMM_NULL, &options, &simulation, &error), CURLEW_OK);
        feed(simulation, 3);
        curlew_destroy(simulation);

        const int writes = life % 10 == 0, saves = life % 10 == 1;
        options = (CurlewOptions){.text = decay, .output = writes ? CURLEW_OUTPUT_FORCE : 0};
        expect(curlew_create(MPI_COMM_NULL, &options, &simulation, &error), CURLEW_OK);
        curlew_cells(simulation)[7].param_w = 2;
        expect(curlew_step(simulation, 20, &error), CURLEW_OK);
        if (saves) {
            expect(curlew_checkpoint(simulation, "saved.h5", &error), CURLEW_OK);
            expect(curlew_restore(simulation, "saved.h5", &error), CURLEW_OK);
        }
        curlew_destroy(simulation);
    }
}

int main(void)
{
    puts(curlew_version());
    const int failed = streaming_grows();
    live(LIVES); /* HDF5 and malloc fill their lists of free blocks */
    const Usage before = usage();
    live(LIVES);
    return grew("creating and destroying", before) || failed;
}
