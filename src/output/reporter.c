/* Formats a note or warning, and passes it to the caller's callback. */
#include "src/output/reporter.h"

#include <stdarg.h>
#include <stdio.h>

void report(const Reporter *reporter, Tone tone, const char *format, ...)
{
    if (!reporter->say)
        return;
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    reporter->say(reporter->context, tone, text);
}
