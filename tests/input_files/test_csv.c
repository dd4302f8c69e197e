/* The CSV reader: layouts, encodings, pipes, limits and messages. */
#include "io/import/csv.h"
#include "io/import/csv_source.h"
#include "io/import/csv_split.h"
#include "tests/support/sample_file.h"

#include <stdlib.h>
#include <unistd.h>

enum { LISTING = 256 };

static Status list_rows(Csv *csv, const char *name, char listing[LISTING], Error *error)
{
    int first = 0, used = 0;
    if (name)
        TRY(csv_column(csv, name, &first, error));
    const int end = name ? first + 1 : csv_format(csv)->columns;
    for (CsvRow row;;) {
        TRY(csv_next(csv, &row, error));
        if (!row.cells)
            return STATUS_OK;
        for (int i = first; i < end; i++) {
            double value;
            TRY(csv_number(csv, i, &value, error));
            if (used < LISTING - 32)
                used += snprintf(listing + used, 32, "%s%g",
                                 !used       ? ""
                                 : i > first ? " "
                                             : "|",
                                 value);
        }
    }
}

/* The named column, or the whole table, as "1 2|3 4". */
static Status list(const char *text, size_t length, const char *name, char listing[LISTING],
                   Error *error)
{
    write_sample("a.csv", text, length);
    Csv *csv;
    TRY(csv_open("a.csv", &csv, error));
    *listing = '\0';
    const Status status = list_rows(csv, name, listing, error);
    csv_close(csv);
    return status;
}

static void expect_values(const char *text, const char *name, const char *expected)
{
    char listing[LISTING];
    Error error;
    const char *found = list(text, strlen(text), name, listing, &error) ? error.message : listing;
    if (strcmp(found, expected) != 0)
        fail_msg("%.200s\ngave \"%s\", not \"%s\"", text, found, expected);
}

static void expect_message(const char *text, const char *name, const char *words)
{
    char listing[LISTING];
    Error error;
    expect_refusal(list(text, strlen(text), name, listing, &error), &error, words);
}

static void reads_a_column_however_it_was_saved(void **state)
{
    (void)state;
    const char *files[] = {
        "t,u\n0,1.5\n1,-2\n",
        "\xEF\xBB\xBFu,t\r\n1.5,0\r\n-2,1",
        "t,u\r0,1.5\r1,-2\r\x1A",
        "t;u\n0;1,5\n1;-2\n",
        "sep=;\nt;u\n0;1,5\n1;-2\n",
        "t\tu\n0\t1,5\n1\t-2\n",
        "t|u\n0|1.5\n1|-2\n",
        "  t    u\n --- ---\n  0  1.5 \n  1 \t -2\n",
        "t u\n0,0 1,5\n0,1 -2\n",
        "t, u\n0, 1.5\n1,\t-2\xC2\xA0\n",
        "\"t\",\"u\"\n\"0\",\"1,5\"\n\"1\",\"-2\"\n",
        "t,u,\n0,1.5,\n1,-2,\n",
        "t,u\n0,1.5,\n1,-2,\n",
        ",u\n0,1.5\n1,-2\n",
        "T,U\n0,15d-1\n1,-2D0\n",
        "U,u\n0,1.5\n1,-2\n",
        "t [s],u (m/s)\n0,1.5\n1,-2\n",
        "t,u\ns,m/s\n0,1.5\n1,-2\n",
        "t,u\n-,-\n0,1.5\n1,-2\n",
        "# made, 2 by 2\n\nt,u\n\n0,1.5\n# pause\n,\n1,-2\n\n",
        "# t u\n0 1.5\n1 -2\n",
        "Probe 7, run 3\n\nt,u\n0,1.5\n1,-2\n",
        "Probe 7;\n;\nt;u\n0;1,5\n1;-2\n",
        "Rate,100\nGain,2\nt,u\n0,1.5\n1,-2\n",
        "Rate,100\nGain,2\ntime,u\n12:00,1.5\n12:01,-2\n",
        "when,u\n2024-01-01 12:00:00,1.5\n2024-01-01 12:00:01,-2\n",
        "note,u\nrun 12 a;b,1.5\n\"two\nlines, \"\"quoted\"\"\",-2\n",
        "u\n1,5\n-2\n",
        "u\n1,5\n-2,0\n",
        "Report\n\"\"\nu\n1.5\n-2\n",
    };
    for (size_t i = 0; i < LENGTH(files); i++)
        expect_values(files[i], "u", "1.5|-2");
}

static void reads_a_bare_table_however_it_was_saved(void **state)
{
    (void)state;
    const char *files[] = {"1.5,2,3\n4,5,6\n",
                           "1,5;2;3\n4;5;6\n",
                           "1,5 2 3\n4 5 6\n",
                           "1.5, 2, 3\n4, 5, 6\n",
                           "1.5\t2\t3\t\n4\t5\t6\t\n",
                           "Heights,,\n,,\n1.5,2,3\n4,5,6\n",
                           "Heights at 12\n1.5,2,3\n4,5,6\n"};
    for (size_t i = 0; i < LENGTH(files); i++)
        expect_values(files[i], NULL, "1.5 2 3|4 5 6");
    expect_values("sep=,\n1,5\n2,5\n", NULL, "1 5|2 5");
    expect_values("sep=;\n1,5\n2,5\n", NULL, "1.5|2.5");
    expect_values("1,5\n2\n", NULL, "1.5|2");
    expect_values("1,234;2\n", NULL, "1.234 2");
    expect_values("1,234\t0,5\n", NULL, "1.234 0.5");
}

static void keeps_rows_whose_values_are_missing(void **state)
{
    (void)state;
    expect_values("t,u\n0,\n1,NaN\n2,-inf\n3,4\n", "u", "nan|nan|-inf|4");
    expect_values("u,t\n#N/A,0\n2,1\n", "u", "nan|2");
    expect_values("u\n\"\"\n2\n", "u", "nan|2");
    expect_values("u\n-\n2\n", "u", "nan|2");
    expect_values("site,state,u\nnorth,off,\nsouth,on,2\n", "u", "nan|2");
}

static void names_the_line_of_what_is_wrong(void **state)
{
    (void)state;
    expect_message("t,u\n0,1\n\n1,1e-3x\n", "u",
                   "a.csv:4: expected a number in column 2, found '1e-3x'");
    expect_message("t,u\n0,ERR\n1,2\n2,3\n", "u", "a.csv:2: expected a number");
    expect_message("t,u\n12:00,ERR\n12:01,2\n", "u", "a.csv:2: expected a number");
    expect_message("x,2\n3,4\n5,6\n", NULL, "a.csv:1: expected a number");
    expect_message("t,u\n0,1\n1,\"1\"2\n", "u", "a.csv:3: expected a number");
    expect_message("n,u\r\n\"a\r\nb\",1\r\nc,2\r\nd\r\n", "u", "a.csv:5: expected 2 cells");
    expect_message("t,u\n0,1\n1,2\n2,3,5\n", "u",
                   "a.csv:4: expected 2 cells as in the other rows, found 3");
    expect_message("1,2\n1,2,3\n1,2,3\n", NULL, "a.csv:1: expected 3 cells");
    expect_message("t,u\n0,1\n1,\"2\n2,3\n", "u", "a.csv:3: a quote is never closed");
    expect_message("t,u\n", "u", "a.csv: expected a table of numbers");
    expect_message("", "u", "an empty file");
}

static void does_not_guess(void **state)
{
    (void)state;
    expect_message("# c\n1,5\n2,5\n", NULL, "a.csv:2: the comma may be a decimal mark or separate");
    expect_message("t,u\n0,12\n1,\"1,234\"\n", "u",
                   "a.csv:3: the comma of '1,234' in column 2 may mark");
    expect_message("t;u\n0;1,5\n1;2,5\n2;1.234\n", "u", "a.csv:4: '1.234' in column 2 has a point");
    expect_message("t,u\n0,1\n1,\"1,234.5\"\n", "u", "without thousands separators");
    expect_message("u,t,u\n1,2,3\n", "u", "could be column 1 or column 3");
    expect_message("t,speed\n1,2\n", "u", "no column 'u'; the columns are t, speed");
    expect_message("t,u\n1,2,3\n", "u", "a.csv:2: expected a header with a column 'u'");
}

static void gives_text_and_format_to_pass_through(void **state)
{
    (void)state;
    const char text[] = "Log\nnote;u\n[-];[V]\n\" a;\"\"b\"\"\";1,5\n";
    write_sample("a.csv", text, strlen(text));
    Csv *csv;
    CsvRow row;
    Error error;
    expect_ok(csv_open("a.csv", &csv, &error), &error);
    const CsvFormat *format = csv_format(csv);
    assert_string_equal(format->preamble, "Log\nnote;u\n[-];[V]\n");
    assert_string_equal(format->names[1], "u");
    assert_true(format->separator == ';' && format->decimal == ',');
    assert_true(!format->numeric[0] && format->numeric[1]);
    expect_ok(csv_next(csv, &row, &error), &error);
    assert_int_equal(row.line, 4);
    assert_string_equal(row.cells[0], "a;\"b\"");
    csv_close(csv);
}

/* The writer stays open, so a reader that waited for the end would hang. */
static void gives_rows_while_a_pipe_is_still_open(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
    for (int i = 0; i < 300; i++)
        dprintf(ends[1], "%d;0,5\n", i);
    Csv *csv;
    CsvRow row;
    Error error;
    expect_ok(csv_open("-", &csv, &error), &error);
    for (int i = 0; i < 300; i++)
        expect_ok(csv_next(csv, &row, &error), &error);
    assert_string_equal(row.cells[0], "299");
    expect_refusal(csv_seek(csv, (CsvPlace){0, 1}, &error), &error,
                   "standard input: cannot read it twice");
    csv_close(csv);
    close(ends[0]);
    close(ends[1]);
}

/* Rows of 7 units, with a surrogate pair and a CRLF, put each of them across the end of a block. */
static void write_utf16(bool big, bool bom, int rows)
{
    FILE *file = fopen("a.csv", "wb");
    assert_non_null(file);
    for (int i = -bom; i < 7 * rows; i++) {
        const int row[] = {0x30 + i / 7 % 10, '\t', 0xE9, 0xD83D, 0xDC26, '\r', '\n'};
        const int unit = i < 0 ? 0xFEFF : row[i % 7];
        fputc(big ? unit >> 8 : unit & 0xFF, file);
        fputc(big ? unit & 0xFF : unit >> 8, file);
    }
    fclose(file);
}

static void expect_utf16_rows(Csv *csv, int first, int end)
{
    for (int i = first; i < end; i++) {
        CsvRow row;
        Error error;
        expect_ok(csv_next(csv, &row, &error), &error);
        assert_int_equal(row.line, i + 1);
        assert_int_equal(*row.cells[0], '0' + i % 10);
        assert_string_equal(row.cells[1], "\xC3\xA9\xF0\x9F\x90\xA6");
    }
}

static void reads_and_seeks_in_utf16(void **state)
{
    (void)state;
    for (int form = 0; form < 4; form++) {
        write_utf16(form & 1, form & 2, CSV_BLOCK);
        Csv *csv;
        Error error;
        expect_ok(csv_open("a.csv", &csv, &error), &error);
        expect_utf16_rows(csv, 0, 12345);
        const CsvPlace place = csv_tell(csv);
        expect_utf16_rows(csv, 12345, CSV_BLOCK);
        expect_ok(csv_seek(csv, place, &error), &error);
        expect_utf16_rows(csv, 12345, 12400);
        csv_close(csv);
    }
}

static void reads_past_half_a_surrogate_pair(void **state)
{
    (void)state;
    const char text[] = "u\0;\0n\0\n\0001\0;\0\x3D\xD8\n\0002\0;\0\x26\xDC\n\0";
    char listing[LISTING];
    Error error;
    expect_ok(list(text, sizeof text - 1, "u", listing, &error), &error);
    assert_string_equal(listing, "1|2");
}

static void reads_each_byte_of_a_name_that_is_not_utf8_as_latin1(void **state)
{
    (void)state;
    expect_values("t;\xC3\xA9\xE4\x80\x96\xF5\xB0\xB0\xB0\n0;1\n",
                  "\u00E9\u4016\u00F5\u00B0\u00B0\u00B0", "1");
    expect_values("t;\x80\x96\xE4\n0;1\n", "\u20AC\uFFFD\u00E4", "1");
}

static char *repeat(const char *lead, const char *piece, size_t times, const char *tail)
{
    char *text = malloc(strlen(lead) + strlen(piece) * times + strlen(tail) + 1);
    assert_non_null(text);
    char *end = stpcpy(text, lead);
    for (size_t i = 0; i < times; i++)
        end = stpcpy(end, piece);
    stpcpy(end, tail);
    return text;
}

static void has_limits_above_real_use(void **state)
{
    (void)state;
    char *text = repeat("", "# setting 1 of a long preamble\n", 20000, "t,u\n0,1.5\n");
    expect_values(text, "u", "1.5");
    free(text);
    text = repeat("", "1;", CSV_MOST_CELLS, "1\n");
    expect_message(text, NULL, "more than 1048576 cells");
    free(text);
    char *lead = repeat("t,u\n", "0,1\n", 20000, "1,\"");
    text = repeat(lead, "2345678\n", CSV_LONGEST_ROW / 7, "");
    expect_message(text, "u", "a.csv:20002: a row is longer than 32 MiB, or a quote is never");
    free(text);
    free(lead);
}

/* The header must lie wholly before the data, even where the file ends oddly. */
static void survives_odd_endings(void **state)
{
    (void)state;
    expect_values("Rate,100\ntime,u\n-,-\n", "u", "nan");
    expect_message("# u,v,\"b\n1,2,3\",c", "z", "expected a header");
}

static void refuses_what_is_not_text(void **state)
{
    (void)state;
    char listing[LISTING];
    Error error;
    expect_refusal(list("1,2,3\n\0\0\0", 9, NULL, listing, &error), &error, "zero bytes");
    expect_refusal(list("1\0\n\0"
                        "2",
                        5, NULL, listing, &error),
                   &error, "truncated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_column_however_it_was_saved),
        cmocka_unit_test(reads_a_bare_table_however_it_was_saved),
        cmocka_unit_test(keeps_rows_whose_values_are_missing),
        cmocka_unit_test(names_the_line_of_what_is_wrong),
        cmocka_unit_test(does_not_guess),
        cmocka_unit_test(gives_text_and_format_to_pass_through),
        cmocka_unit_test(gives_rows_while_a_pipe_is_still_open),
        cmocka_unit_test(reads_and_seeks_in_utf16),
        cmocka_unit_test(reads_past_half_a_surrogate_pair),
        cmocka_unit_test(reads_each_byte_of_a_name_that_is_not_utf8_as_latin1),
        cmocka_unit_test(has_limits_above_real_use),
        cmocka_unit_test(survives_odd_endings),
        cmocka_unit_test(refuses_what_is_not_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
