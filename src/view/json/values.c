#include "view/json/values.h"

#include "view/escape.h"

json_t *json_text(const char *raw) {
    if (!raw)
        return json_null();
    char *text = text_valid(raw);
    json_t *value = json_string(text);
    free(text);
    return value;
}

json_t *json_unsigned(uint64_t number) {
    return number <= INT64_MAX ? json_integer((json_int_t)number) : json_real((double)number);
}

void json_set_text(json_t *object, const char *key, const char *raw) {
    if (raw)
        json_object_set_new(object, key, json_text(raw));
}

void json_set_number(json_t *object, const char *key, uint64_t number) {
    json_object_set_new(object, key, json_unsigned(number));
}

json_t *json_add_row(json_t *object, const char *key) {
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    json_t *row = json_object();
    json_array_append_new(json_object_get(object, key), row);
    return row;
}

void json_print(json_t *value, FILE *out, size_t flags) {
    json_dumpf(value, out, flags | JSON_ENSURE_ASCII);
    json_decref(value);
}
