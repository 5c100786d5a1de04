/* What every command shares: its arguments, its output format and its messages. */
#pragma once

#include "client/lib/link.h"
#include "schema/secrets/secrets.h"
#include "schema/submission.h"

typedef enum { FORMAT_TABLE, FORMAT_MARKDOWN, FORMAT_JSON, FORMAT_JSONL, FORMAT_CSV, FORMAT_HTML } Format;

static inline bool format_is_json(Format format)
{
    return format == FORMAT_JSON || format == FORMAT_JSONL;
}

/* Exit statuses besides those of ErrorCode. */
enum { EXIT_PASSED = 0, EXIT_GATE_FAILED = 1 };

typedef struct Cli Cli;

typedef struct {
    const char *name, *arguments, *summary;
    /* Sets the exit status in `cli` if it is not 0. */
    bool (*run)(Cli *cli, GError **error);
} Command;

struct Cli {
    const Command *command;
    char **original; /* the whole command line */
    GStrv args;      /* the command's own; after cli_read(), only those that are not options */
    char **rest;     /* what followed --, or NULL */
    char *socket;
    Format format;
    GPtrArray *option_values; /* it frees them */
    Link *link;               /* once it is connected */
    int status;
};

/* Parses the command's options, which are OPTIONS() or NULL, and requires from `min` to `max`
 * arguments. The options' values last as long as `cli`. Text options are declared as file names, which GLib
 * passes on whatever the locale. */
bool cli_read(Cli *cli, const GOptionEntry *options, guint min, guint max, GError **error);
bool cli_connect(Cli *cli, GError **error);
/* The first of `args` that is not an option that every command has, or the value of one. */
char **cli_skip_common_options(char **args);
/* Each reads an option, if it was given: a whole number; or a date, a UTC time or an age, as Unix time. */
bool cli_read_number(const char *option, const char *text, int64_t min, int64_t *value, GError **error);
bool cli_read_time(const char *option, const char *text, int64_t *value, GError **error);
/* Refuses an unknown word with a suggestion. `option` may be NULL. Returns its place in `choices`, or -1. */
int cli_choose(const char *option, const char *noun, const char *word, const char *const *choices,
               GError **error);
/* Splits NAME=VALUE. */
GStrv cli_split_pair(const char *option, const char *pair, GError **error);

/* Messages end up in CI's logs, so from now on they are masked of this submission's secrets. */
void cli_note_secrets(const Submission *submission);
/* Those noted so far, or NULL. */
const Secrets *cli_secrets(void);
/* A line on standard error, masked, and safe for a terminal. */
G_GNUC_PRINTF(1, 2) void cli_say(const char *format, ...);
/* Indented JSON, or with FORMAT_JSONL one line. */
void cli_print_json(FILE *out, const json_t *value, Format format);
/* The same, on standard output. */
void cli_print_record(const Cli *cli, const RecordType *type, const void *record);

// clang-format off
#define TEXT_OPTION(name, target, help, placeholder) { name, 0, 0, G_OPTION_ARG_FILENAME, target, help, placeholder }
#define LIST_OPTION(name, target, help, placeholder) \
    { name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, target, help, placeholder }
#define FLAG_OPTION(name, letter, target, help) { name, letter, 0, G_OPTION_ARG_NONE, target, help, NULL }
#define OPTIONS(...) (const GOptionEntry[]){ __VA_ARGS__, { 0 } }
// clang-format on
