// Profile values as jansson's.
#ifndef TARE_VIEW_JSON_VALUES_H
#define TARE_VIEW_JSON_VALUES_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

// Any bytes, or NULL for null.
json_t *json_text(const char *raw);

json_t *json_unsigned(uint64_t number);

void json_set_text(json_t *object, const char *key, const char *raw); // nothing for NULL
void json_set_number(json_t *object, const char *key, uint64_t number);

// Appends an empty object to the array under `key`, which it makes if need be.
json_t *json_add_row(json_t *object, const char *key);

// Writes ASCII that is harmless on a terminal, and releases the value.
void json_print(json_t *value, FILE *out, size_t flags);

#endif
