#include "client/lib/ab/arguments.h"

#include "client/lib/ab/recognise.h"
#include "client/lib/sources/listing.h"
#include "client/lib/sources/refs.h"
#include "schema/spec/suite.h"
#include "schema/spec/timers.h"
#include "schema/util/text.h"

static const char *const kind_choices[] = { "python",  "asv",     "pytest",           "command",
                                            "harness", "nvbench", "google_benchmark", NULL };

static bool takes_paths(WorkloadKindId kind)
{
    return workload_is_python(&(Workload){ .kind = kind });
}

static void append_word(GString *line, const char *word)
{
    bool safe = *word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%")];
    g_autofree char *quoted = safe ? g_strdup(word) : g_shell_quote(word);
    g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
}

/* One word is a shell command; several are a program and its arguments. */
static char *join_command(char **words)
{
    GString *command = g_string_new(words[1] ? NULL : words[0]);
    for (char **word = words; words[1] && *word; word++)
        append_word(command, *word);
    return g_string_free(command, false);
}

static bool exists(const char *word)
{
    g_autofree char *path = recognise_path(word);
    return *word && access(path, F_OK) == 0;
}

/* A path in the repository is each checkout's own. */
static char *path_from_start(const Ab *ab, const char *path)
{
    const char *inside = listing_within(path, ab->start);
    return g_strdup(!inside || !listing_within(path, ab->top) ? path : *inside ? inside : ".");
}

static bool is_in_suite_folder(const Ab *ab)
{
    g_autofree char *settings = g_build_filename(ab->start, "pyproject.toml", NULL);
    g_autofree char *script = g_build_filename(ab->start, "setup.py", NULL);
    g_autofree char *name = g_path_get_basename(ab->start);
    if (suite_is_folder_name(name))
        return true;
    g_auto(GStrv) names = g_strsplit(listing_within(ab->start, ab->top), "/", -1);
    for (char **each = names; *each; each++)
        if (suite_is_folder_name(*each))
            return access(settings, F_OK) < 0 && access(script, F_OK) < 0;
    return false;
}

/* The project is imported from the folder that the job starts in, which therefore lies above the suite. */
static void start_above(Ab *ab, const char *path, bool may_be_start)
{
    while (listing_within(path, ab->top) && !streq(ab->start, ab->top)) {
        const char *inside = listing_within(path, ab->start);
        if (inside && (*inside || may_be_start) && !is_in_suite_folder(ab))
            return;
        g_autofree char *parent = g_path_get_dirname(ab->start);
        set_text(&ab->start, parent);
    }
}

/* Of pytest's words, those that name files are made to lead there from the start. */
static void use_pytest(Ab *ab, const GPtrArray *paths, char **more)
{
    g_autoptr(GPtrArray) words = texts_new();
    EACH(const char, word, paths) {
        g_autofree char *path = recognise_path(word);
        start_above(ab, path, true);
        texts_add(words, word);
    }
    for (; more && *more; more++)
        texts_add(words, *more);
    GString *line = g_string_new(NULL);
    EACH(const char, word, words) {
        bool is_path = word_index < paths->len || (exists(word) && strpbrk(word, "/."));
        g_autofree char *path = recognise_path(word);
        g_autofree char *relative = path_from_start(ab, path);
        g_autofree char *moved =
            g_strconcat(*relative == '-' ? "./" : "", relative, strstr(word, "::"), NULL);
        append_word(line, is_path ? moved : word);
    }
    ab->kind = WORKLOAD_PYTEST;
    ab->workload = g_string_free(line, false);
}

static bool use_paths(Ab *ab, const GPtrArray *paths, char **more, GError **error)
{
    g_auto(Recognised) first = { 0 };
    bool is_whole = false;
    EACH(const char, word, paths) {
        g_auto(Recognised) found = { 0 };
        if (!recognise(word, ab->kind, ab->top, &found, error))
            return false;
        if (word_index == 0)
            first = (Recognised){ found.kind, g_strdup(found.folder), NULL };
        else if (found.kind != first.kind || found.kind == WORKLOAD_PYTHON ||
                 !streq(found.folder, first.folder))
            return fail(error, ERROR_INPUT,
                        "%s (%s) and %s (%s) are not parts of one suite: name one of them",
                        (char *)paths->pdata[0], workload_kind_names[first.kind], word,
                        workload_kind_names[found.kind]);
        if (found.module)
            texts_printf(ab->modules, "%s.*", found.module);
        is_whole = is_whole || !found.module;
    }
    if (first.kind == WORKLOAD_PYTEST) {
        use_pytest(ab, paths, more);
        return true;
    }
    if (more && *more)
        return fail(error, ERROR_INPUT,
                    "what follows -- after a path is for pytest, and %s is a workload of the kind %s\n"
                    "hint: select cases with --case",
                    (char *)paths->pdata[0], workload_kind_names[first.kind]);
    if (is_whole)
        g_ptr_array_set_size(ab->modules, 0);
    ab->kind = first.kind;
    if (first.kind == WORKLOAD_ASV)
        start_above(ab, first.folder, false);
    ab->workload =
        first.folder ? path_from_start(ab, first.folder) : g_canonicalize_filename(paths->pdata[0], ab->cwd);
    return true;
}

/* If the words call that Python tool, returns its arguments. */
static char **find_arguments(char **words, const char *tool)
{
    g_autofree char *program = g_path_get_basename(words[0]);
    if (streq(program, tool))
        return words + 1;
    bool is_module = g_str_has_prefix(program, "python") && streq(words[1], "-m") && streq(words[2], tool);
    return is_module ? words + 3 : NULL;
}

/* A script's interpreter is beside it. */
static char *find_interpreter(char **words, char **arguments)
{
    g_autofree char *program = g_find_program_in_path(words[0]);
    if (!program || arguments > words + 1)
        return program ? g_canonicalize_filename(program, NULL) : NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *sibling = g_build_filename(folder, "python3", NULL);
    return access(sibling, X_OK) == 0 ? g_canonicalize_filename(sibling, NULL) : NULL;
}

/* Tests without benchmarks are a command like any other. */
static bool try_pytest(Ab *ab, char **words)
{
    char **arguments = find_arguments(words, "pytest");
    if (!arguments)
        return false;
    bool has_paths = false, has_benchmarks = ab->kind == WORKLOAD_PYTEST;
    for (char **word = arguments; *word; word++) {
        g_autofree char *path = recognise_path(*word);
        has_paths = has_paths || exists(*word);
        has_benchmarks = has_benchmarks || (exists(*word) && recognise_pytest(path));
    }
    if (!has_benchmarks && (has_paths || !recognise_pytest(ab->cwd)))
        return false;
    g_autoptr(GPtrArray) paths = texts_new();
    if (!*arguments)
        texts_add(paths, ".");
    use_pytest(ab, paths, arguments);
    ab->interpreter = find_interpreter(words, arguments);
    return true;
}

static bool is_never_built(const Ab *ab, const char *program)
{
    return !ab->options.build && !ab->options.install && strchr(program, '/') &&
           !g_path_is_absolute(program) &&
           git_run(&(Git){ .dir = ab->cwd }, NULL, "check-ignore", "--quiet", "--", program, NULL);
}

static bool use_command(Ab *ab, char **rest, GError **error)
{
    g_autofree char *command = join_command(rest);
    g_auto(GStrv) words = NULL;
    bool is_plain =
        (rest[1] || !strpbrk(command, ";&|<>$`\n")) && g_shell_parse_argv(command, NULL, &words, NULL);
    if (is_plain && (ab->kind == WORKLOAD_NONE || ab->kind == WORKLOAD_PYTEST) && try_pytest(ab, words))
        return true;
    if (takes_paths(ab->kind))
        return fail(error, ERROR_INPUT, "--kind %s needs a path, which goes before any --", ab->options.kind);
    if (ab->kind == WORKLOAD_NONE && is_plain && find_arguments(words, "asv"))
        return fail(
            error, ERROR_INPUT,
            "asv chooses for how long to run, so its time says nothing of your code's speed\n"
            "hint: name the folder of the benchmarks, or of asv.conf.json, as in `matrixctl ab benchmarks/`");
    if (ab->kind == WORKLOAD_NONE) {
        const Timer *timer = timer_of_command(command, ab->cwd, g_getenv("PATH"));
        bool is_served =
            timer && (timer->kind == WORKLOAD_GOOGLE_BENCHMARK || timer->kind == WORKLOAD_NVBENCH);
        ab->kind = is_served ? timer->kind : WORKLOAD_COMMAND;
    }
    if (ab->kind != WORKLOAD_COMMAND && is_plain && is_never_built(ab, words[0]))
        return fail(error, ERROR_INPUT,
                    "git ignores %s, so neither variant's checkout has it\n"
                    "hint: say how to make it, as in --build make",
                    words[0]);
    ab->workload = g_steal_pointer(&command);
    return true;
}

/* Moves the words that are not refs to `paths`. Before a command, a word that is both is a ref. */
static bool read_refs(Ab *ab, const Cli *cli, GPtrArray *paths, GError **error)
{
    const char **refs[] = { &ab->base, &ab->test };
    guint count = g_strv_length(cli->args), taken = 0;
    for (; taken < MIN(count, G_N_ELEMENTS(refs)); taken++) {
        const char *word = cli->args[taken];
        g_autoptr(GError) problem = NULL;
        g_autofree char *commit = refs_resolve(ab->top, word, &problem);
        bool is_last = !cli->rest && taken + 1 == count;
        if (commit && !is_last && !cli->rest && exists(word))
            return fail(error, ERROR_INPUT, "%s is both a ref and a path: write %s^0 or ./%s", word, word,
                        word);
        bool is_like_path =
            g_str_has_suffix(word, ".py") || g_str_has_suffix(word, "/") || strstr(word, "::");
        if (commit ? is_last && exists(word) : is_last || is_like_path || exists(word))
            break;
        if (!commit) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        *refs[taken] = word;
    }
    for (; taken < count; taken++)
        texts_add(paths, cli->args[taken]);
    return true;
}

bool ab_read_arguments(Ab *ab, const Cli *cli, GError **error)
{
    ab->base = "HEAD";
    ab->modules = texts_new();
    ab->kind = WORKLOAD_NONE;
    if (ab->options.kind && cli_choose("kind", "kind", ab->options.kind, kind_choices, error) < 0)
        return false;
    if (ab->options.kind)
        ab->kind = (WorkloadKindId)text_index(ab->options.kind, workload_kind_names);
    ab->cwd = realpath(".", NULL);
    ab->start = g_strdup(ab->cwd);
    ab->top = git_read(&(Git){ .dir = "." }, NULL, "rev-parse", "--show-toplevel", NULL);
    if (!ab->cwd || !ab->top || !listing_within(ab->cwd, ab->top))
        return fail(error, ERROR_INPUT,
                    "ab compares revisions of a git repository, and this folder is in none");
    g_autoptr(GPtrArray) paths = texts_new();
    if (!read_refs(ab, cli, paths, error))
        return false;
    if (paths->len == 0 && (!cli->rest || !*cli->rest))
        return fail(error, ERROR_INPUT,
                    "usage: matrixctl ab %s\nhint: say what to measure, as in `matrixctl ab benchmarks/`, "
                    "`matrixctl ab bench.py` or `matrixctl ab --build make -- ./program`",
                    cli->command->arguments);
    g_autofree char *base = refs_resolve(ab->top, ab->base, error);
    if (!base)
        return false;
    if (paths->len && ab->options.kind && !takes_paths(ab->kind))
        return fail(error, ERROR_INPUT, "--kind %s needs a command, which goes after --", ab->options.kind);
    return paths->len ? use_paths(ab, paths, cli->rest, error) : use_command(ab, cli->rest, error);
}
