/* Runs one JavaScript file on Duktape (Debian: duktape-dev) and prints its value.
 * cc -O2 -I/usr/share/duktape duk_main.c /usr/share/duktape/duktape.c -lm */
#include <stdio.h>

#include "duktape.h"

int main(int argc, char **argv) {
    static char source[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;

    if (!file || fread(source, 1, sizeof source - 1, file) == 0) {
        fprintf(stderr, "usage: %s SCRIPT.js\n", argv[0]);
        return 2;
    }
    fclose(file);

    duk_context *context = duk_create_heap_default();
    int failed = duk_peval_string(context, source);
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed;
}
