#include "cli/options.h"

#include "base/nearest.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

struct parser {
    const struct command *command;
    struct flags flags;
    bool *given; // by index in `flags`
    char **next;
    struct error *error;
};

static bool wants_help;
static const struct flag help_flag = {"help", 'h', .help = "print this help", .on = &wants_help};

const struct command *command_named(const char *name, struct error *error) {
    struct nearest nearest = {.typed = name};
    for (const struct command *const *command = commands; *command; command++) {
        if (!strcmp((*command)->name, name))
            return *command;
        nearest_offer(&nearest, (*command)->name);
    }
    if (nearest.name)
        fail(error, "unknown command '%s'; did you mean '%s'?", name, nearest.name);
    else
        fail(
            error,
            "unknown command '%s'; 'tare run' profiles a program, and 'tare --help' lists the rest",
            name);
    return NULL;
}

static void add_flags(struct flags *flags, const struct flag *table) {
    for (; table && (table->name || table->group); table++) {
        if (table->group)
            add_flags(flags, table->group);
        else
            VEC_PUSH(*flags, table);
    }
}

struct flags flags_of(const struct command *command) {
    struct flags flags = {0};
    add_flags(&flags, command->flags);
    VEC_PUSH(flags, &help_flag);
    return flags;
}

char *choices_joined(const struct flag *flag, const char *separator) {
    char *joined = text_of("%s", flag->choices[0]);
    for (const char *const *choice = flag->choices + 1; *choice; choice++)
        text_append(&joined, "%s%s", separator, *choice);
    return joined;
}

static bool store_choice(const struct flag *flag, const char *value, struct error *error) {
    struct nearest nearest = {.typed = value};
    for (unsigned i = 0; flag->choices[i]; i++) {
        if (!strcmp(flag->choices[i], value)) {
            *flag->choice = i;
            return true;
        }
        nearest_offer(&nearest, flag->choices[i]);
    }
    if (nearest.name)
        return fail(error, "unknown --%s '%s'; did you mean '%s'?", flag->name, value,
                    nearest.name);
    char *choices = choices_joined(flag, ", ");
    fail(error, "unknown --%s '%s'; choose from %s", flag->name, value, choices);
    free(choices);
    return false;
}

// People write a unit where they would say one, as in 5% or 10s.
static const char *unit_of(const struct flag *flag) {
    const char *kind = flag->value ? flag->value : "";
    return !strcmp(kind, "PERCENT") ? "%" : !strcmp(kind, "SECONDS") ? "s" : "";
}

static bool store_number(const struct flag *flag, const char *value, struct error *error) {
    char *end;
    errno = 0;
    double number = flag->real ? (*flag->real = strtod(value, &end))
                               : (double)(*flag->number = strtoull(value, &end, 10));
    bool well_formed = end != value && (!*end || !strcmp(end, unit_of(flag))) && !errno &&
                       isfinite(number) && (flag->real || isdigit((unsigned char)*value));
    if (well_formed && number >= flag->least && (flag->most == 0 || number <= flag->most))
        return true;
    const char *kind = flag->real ? "a number" : "a whole number";
    if (flag->most == 0)
        return fail(error, "--%s needs %s of at least %.15g, not '%s'", flag->name, kind,
                    flag->least, value);
    return fail(error, "--%s needs %s from %.15g to %.15g, not '%s'", flag->name, kind, flag->least,
                flag->most, value);
}

// Applies one option. Its value is `attached` to it, or else the next word.
static bool apply(struct parser *parser, size_t index, const char *attached) {
    const struct flag *flag = parser->flags.items[index];
    parser->given[index] = true;
    if (flag->on) {
        *flag->on = true;
        return !attached || fail(parser->error, "--%s takes no value", flag->name);
    }
    if (!attached && !*parser->next)
        return fail(parser->error, "--%s needs a value; see 'tare %s --help'", flag->name,
                    parser->command->name);
    const char *value = attached ? attached : *parser->next++;
    if (flag->choice)
        return store_choice(flag, value, parser->error);
    if (flag->number || flag->real)
        return store_number(flag, value, parser->error);
    if (flag->texts)
        VEC_PUSH(*flag->texts, value);
    else
        *flag->text = value;
    return true;
}

static bool unknown_option(struct parser *parser, const char *word) {
    const char *name = word + strspn(word, "-");
    char *typed = text_of("%.*s", (int)strcspn(name, "="), name);
    struct nearest nearest = {.typed = typed};
    VEC_EACH (flag, parser->flags)
        nearest_offer(&nearest, (*flag)->name);
    free(typed);
    if (nearest.name)
        return fail(parser->error, "unknown option '%s'; did you mean '--%s'?", word, nearest.name);
    return fail(parser->error, "unknown option '%s'; see 'tare %s --help'", word,
                parser->command->name);
}

static bool parse_long(struct parser *parser, const char *word) {
    const char *name = word + 2;
    size_t length = strcspn(name, "=");
    for (size_t i = 0; i < parser->flags.count; i++) {
        const char *known = parser->flags.items[i]->name;
        if (!strncmp(known, name, length) && !known[length])
            return apply(parser, i, name[length] ? name + length + 1 : NULL);
    }
    return unknown_option(parser, word);
}

static bool parse_letters(struct parser *parser, const char *word) {
    for (const char *letter = word + 1; *letter; letter++) {
        size_t i = 0;
        while (i < parser->flags.count && parser->flags.items[i]->letter != *letter)
            i++;
        if (i == parser->flags.count)
            return unknown_option(parser, word);
        if (!parser->flags.items[i]->on)
            return apply(parser, i, letter[1] ? letter + 1 : NULL);
        apply(parser, i, NULL);
    }
    return true;
}

static bool parse_words(struct parser *parser, struct arguments *arguments) {
    bool options_ended = false;
    while (*parser->next && !wants_help) {
        char *word = *parser->next++;
        if (options_ended || word[0] != '-' || !word[1]) {
            VEC_PUSH(arguments->operands, word);
            options_ended |= parser->command->launches;
        } else if (!strcmp(word, "--")) {
            options_ended = true;
        } else if (!(word[1] == '-' ? parse_long : parse_letters)(parser, word)) {
            return false;
        }
    }
    VEC_PUSH(arguments->operands, NULL);
    arguments->operands.count--;
    return true;
}

static bool missing_option(const struct parser *parser, const struct flag *flag) {
    const char *command = parser->command->name;
    if (!flag->choices)
        return fail(parser->error, "%s needs --%s; see 'tare %s --help'", command, flag->name,
                    command);
    char *choices = choices_joined(flag, ", ");
    fail(parser->error, "%s needs --%s; choose from %s", command, flag->name, choices);
    free(choices);
    return false;
}

static bool check_complete(const struct parser *parser, const struct arguments *arguments) {
    const struct command *command = parser->command;
    for (size_t i = 0; i < parser->flags.count; i++)
        if (parser->flags.items[i]->required && !parser->given[i])
            return missing_option(parser, parser->flags.items[i]);
    if (arguments->operands.count < (size_t)command->least_operands)
        return fail(parser->error, "%s needs %s; see 'tare %s --help'", command->name,
                    command->operands, command->name);
    if (arguments->operands.count > (size_t)command->most_operands)
        return fail(parser->error, "unexpected argument '%s'; see 'tare %s --help'",
                    arguments->operands.items[command->most_operands], command->name);
    return true;
}

bool arguments_parse(struct arguments *arguments, const struct command *command, char **words,
                     struct error *error) {
    struct parser parser = {command, flags_of(command), .next = words, .error = error};
    parser.given = zeroed(parser.flags.count, sizeof *parser.given);
    wants_help = false;
    bool parsed =
        parse_words(&parser, arguments) && (wants_help || check_complete(&parser, arguments));
    arguments->help = wants_help;
    free(parser.given);
    VEC_FREE(parser.flags);
    return parsed;
}

void arguments_free(struct arguments *arguments, const struct command *command) {
    struct flags flags = flags_of(command);
    VEC_EACH (flag, flags)
        if ((*flag)->texts)
            VEC_FREE(*(*flag)->texts);
    VEC_FREE(flags);
    VEC_FREE(arguments->operands);
}
