// One self-contained page: src/view/page/, with the profile inside it as JSON.
#include "view/export/export.h"
#include "view/page_data/page_data.h"

#include <string.h>

#define DATA_MARK "@PROFILE@"

extern const char page_template[];
__asm__(".pushsection .rodata\n"
        "page_template: .incbin \"" PAGE_FILE "\"\n"
        ".byte 0\n"
        ".popsection");

// Without a `<`, no name can close the script element that holds the data, or open a comment.
static int write_without_markup(const char *json, size_t size, void *out) {
    for (size_t i = 0; i < size; i++) {
        if (json[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(json[i], out);
    }
    return 0;
}

static void write_html(struct export *export) {
    const char *mark = strstr(page_template, DATA_MARK);
    json_t *data = export->diff ? page_diff(export->diff) : page_data(export);
    // Time with its waiting is every format's default, but the page begins as the report does.
    json_set_text(data, "first_metric",
                  export->weight == METRIC_TIME ? "" : metric_names[export->weight]);
    fwrite(page_template, 1, (size_t)(mark - page_template), export->out);
    json_dump_callback(data, write_without_markup, export->out, JSON_COMPACT);
    fputs(mark + strlen(DATA_MARK), export->out);
    json_decref(data);
}

const struct export_format html_format = {.write = write_html};
