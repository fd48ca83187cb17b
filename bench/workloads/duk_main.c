// Runs a JavaScript file on Duktape and prints its value. Usage: duktape SCRIPT [ROUNDS]
#include <duktape.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static char source[1 << 16];
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!file || fread(source, 1, sizeof source - 1, file) == 0) {
        fprintf(stderr, "usage: %s SCRIPT [ROUNDS]\n", argv[0]);
        return 2;
    }
    fclose(file);

    duk_context *context = duk_create_heap_default();
    duk_push_string(context, argv[2]);
    duk_put_global_string(context, "rounds");
    int failed = duk_peval_string(context, source);
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed;
}
