#include "cli/options.h"
#include "manual/manual.h"

// _tare_describe COMMAND WORD, which is generated, tells this what it needs to know.
static const char completer[] =
    "_tare() {\n"
    "    local options valued choices launches i word=${COMP_WORDS[COMP_CWORD]}\n"
    "    local previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]}\n"
    "    [[ $word == = ]] && word=\n"
    "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    ((COMP_CWORD == 1)) && command=help\n"
    "    for ((i = 2; i <= COMP_CWORD; i++)); do\n"
    "        _tare_describe \"$command\" \"${COMP_WORDS[i]}\"\n"
    "        if [[ $valued ]]; then\n"
    "            [[ ${COMP_WORDS[++i]} == = ]] && ((i++))\n"
    "        elif [[ $launches && ${COMP_WORDS[i]} != -* ]]; then\n"
    "            ((i == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
    "            return 0\n"
    "        fi\n"
    "    done\n"
    "    _tare_describe \"$command\" \"$previous\"\n"
    "    [[ ! $valued && $word == -* ]] && choices=$options\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n"
    "}\n"
    "complete -o default -F _tare tare\n";

static void put_valued(FILE *out, const struct flag *flag) {
    fprintf(out, "        --%s", flag->name);
    if (flag->letter)
        fprintf(out, " | -%c", flag->letter);
    fputs(") valued=1", out);
    if (flag->choices) {
        char *choices = choices_joined(flag, " ");
        fprintf(out, " choices='%s'", choices);
        free(choices);
    }
    fputs(" ;;\n", out);
}

static void put_command(FILE *out, const struct command *command) {
    struct flags flags = flags_of(command);
    fprintf(out, "    %s)\n        launches=%s options='", command->name,
            command->launches ? "1" : "''");
    VEC_EACH (flag, flags)
        fprintf(out, " --%s", (*flag)->name);
    fputs("'\n        case $2 in\n", out);
    VEC_EACH (flag, flags)
        if (!(*flag)->on)
            put_valued(out, *flag);
    fputs("        esac\n        ;;\n", out);
    VEC_FREE(flags);
}

void bash_completion(FILE *out) {
    fputs("_tare_describe() {\n    valued='' choices=''\n    [[ $1 == help ]] && choices='", out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, " %s", (*command)->name);
    fputs("'\n    case $1 in\n", out);
    for (const struct command *const *command = commands; *command; command++)
        put_command(out, *command);
    fprintf(out, "    esac\n}\n\n%s", completer);
}
