/* Loads the drawing module, and saves what it draws. */
#include "io/plot/picture.h"

#include "io/base/file.h"
#include "io/base/module.h"

#include <string.h>

Format format_of(const char *path)
{
    static const char *const endings[FORMATS] = {".png", ".svg", ".pdf", ".mp4", ".gif"};
    const char *ending = strrchr(path, '.');
    const int format = ending ? text_position(ending, endings, FORMATS) : -1;
    return format < 0 ? FORMATS : (Format)format;
}

Status picture_write(Picture picture, Format format, FILE *stream, Error *error)
{
    PictureWriter *draw = module_symbol("the plot module", "libcurlew_plot.so", RTLD_NOW,
                                        "curlew_picture_draw", error);
    return draw ? draw(picture, format, stream, error) : STATUS_FAILED;
}

Status picture_save(Picture picture, const char *path, Error *error)
{
    Draft draft;
    TRY(draft_open(&draft, path, error));
    if (picture_write(picture, format_of(path), draft.stream, error) == STATUS_OK)
        return draft_publish(&draft, false, error);
    draft_discard(&draft);
    return error_context(error, "%s", path);
}
