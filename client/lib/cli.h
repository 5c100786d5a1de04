/* What every command shares: its arguments, its output format and its messages. */
#pragma once

#include "schema/secrets/secrets.h"
#include "schema/submission.h"

typedef enum { FORMAT_TABLE, FORMAT_MARKDOWN, FORMAT_JSON, FORMAT_JSONL, FORMAT_CSV, FORMAT_HTML } Format;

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
    GStrv args;      /* the command's own; after cli_parse(), only those that are not options */
    char **rest;     /* what followed --, or NULL */
    char *socket;
    Format format;
    int status;
};

/* Parses the command's options, in groups that end with NULL, and requires from `min` to `max` arguments.
 * Text options are declared as file names, which GLib passes on whatever the locale. */
bool cli_parse(Cli *cli, const GOptionEntry *const *groups, guint min, guint max, GError **error);
/* Adds a whole-number option to `object` if it was given. */
bool cli_set_number(json_t *object, const char *key, const char *text, int64_t min, GError **error);
/* Reads such an option, if it was given. */
bool cli_read_number(const char *option, const char *text, int64_t min, int64_t *value, GError **error);
/* Adds an option that is a date, a UTC time or an age, as seconds since 1970. */
bool cli_set_time(json_t *object, const char *key, const char *text, GError **error);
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

#define TEXT_OPTION(name, target, help, placeholder)                                                         \
    {                                                                                                        \
        name, 0, 0, G_OPTION_ARG_FILENAME, target, help, placeholder                                         \
    }
#define LIST_OPTION(name, target, help, placeholder)                                                         \
    {                                                                                                        \
        name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, target, help, placeholder                                   \
    }
#define FLAG_OPTION(name, letter, target, help)                                                              \
    {                                                                                                        \
        name, letter, 0, G_OPTION_ARG_NONE, target, help, NULL                                               \
    }
