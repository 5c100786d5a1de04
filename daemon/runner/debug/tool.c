#include "daemon/runner/debug/tool.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "daemon/worker/channel.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

static volatile sig_atomic_t child;

void tool_say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *safe = text_printable(text, true);
    fprintf(stderr, "%s\n", safe);
}

/* The word that names it, which may follow others such as `timeout 60`; or NULL. */
static char **find_gdb(const Tool *tool)
{
    for (char **word = tool->words; *word; word++)
        if (g_regex_match_simple("(^|/)((cuda-|rust-|roc)?gdb|gdb-multiarch)$", *word, G_REGEX_RAW, 0))
            return word;
    return NULL;
}

bool tool_is_gdb(const Tool *tool)
{
    return find_gdb(tool) != NULL;
}

/* gdb takes a program's arguments only after --args. */
static GStrv command_line(const Tool *tool, const char *gdb_script, char **program)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    char **gdb = find_gdb(tool);
    for (char **word = tool->words; *word; word++) {
        g_strv_builder_add(argv, *word);
        if (word == gdb)
            strv_add(argv, "-x", gdb_script);
    }
    if (gdb && !g_strv_contains((const char *const *)gdb, "--args") &&
        !g_strv_contains((const char *const *)gdb, "-args"))
        strv_add(argv, "--args");
    strv_add_all(argv, (const char *const *)program);
    return g_strv_builder_end(argv);
}

/* What a tool needs to reach the user, where the job does not say otherwise. */
static void add_users_variables(Launch *launch, char **users_env)
{
    // clang-format off
    static const char *const wanted[] = {
        "TERM", "TERMINFO*", "COLORTERM", "NO_COLOR", "LINES", "COLUMNS", "PAGER", "EDITOR", "HOME",
        "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR",
        "DEBUGINFOD_*", "GDB*", "PERF_*", "VALGRIND_*", NULL
    };
    // clang-format on
    for (char **variable = users_env; *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        if (parts[0] && parts[1] && variable_matches(parts[0], wanted))
            launch->env = g_environ_setenv(launch->env, parts[0], parts[1], false);
    }
}

/* A process reads these as it starts, which is before it has left the user's folder. */
static void anchor_search_paths(Launch *launch, const char *start_dir)
{
    static const char *const lists[] = { "PYTHONPATH", "LD_LIBRARY_PATH" };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const char *list = g_environ_getenv(launch->env, lists[i]);
        if (!list || !*list)
            continue;
        g_auto(GStrv) folders = g_strsplit(list, ":", -1);
        for (char **folder = folders; *folder; folder++) {
            g_autofree char *anchored = g_build_filename(start_dir, *folder, NULL);
            if (**folder != '/' && **folder != '$')
                set_text(folder, anchored);
        }
        g_autofree char *joined = g_strjoinv(":", folders);
        launch_set(launch, lists[i], joined);
    }
}

/* A terminal sends its signals to the tool as well. */
static void forward(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_KERNEL && child > 0)
        kill(child, number);
}

static void become(char **argv, char **env)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    /* A library that the tool preloads must not take the worker's descriptor for a file of its own. */
    dup2(open("/dev/null", O_RDWR | O_CLOEXEC), CHANNEL_FD);
    fcntl(CHANNEL_FD, F_SETFD, 0);
    execvpe(argv[0], argv, env);
    int cause = errno;
    tool_say("error: cannot run %s: %s", argv[0], g_strerror(cause));
    _exit(cause == ENOENT ? 127 : 126);
}

/* The tool runs inside the launcher, since it could not follow a program into a container. */
static bool start_in_launcher(const Launcher *launcher, char **argv, char **env, Launched *process,
                              GError **error)
{
    g_autofree char *dir = g_get_current_dir();
    g_auto(Fd) spare = open("/dev/null", O_RDWR | O_CLOEXEC);
    return launched_start(process, launcher,
                          &(Child){ (const char *const *)argv, env, dir, spare, .in_foreground = true },
                          error);
}

static bool start_directly(char **argv, char **env, Launched *process, GError **error)
{
    *process = (Launched){ .pid = fork() };
    if (process->pid == 0)
        become(argv, env);
    return process->pid > 0 || fail_errno(error, "run", argv[0]);
}

bool tool_start(const Tool *tool, const PlacedVariant *placed, Launch *launch, const char *gdb_commands,
                Launched *process, GError **error)
{
    /* The workload is loaded only once it runs. */
    g_autofree char *script = g_strconcat("set breakpoint pending on\n", gdb_commands, NULL);
    g_autofree char *script_path = g_build_filename(placed->attempt->dir, "gdb-commands", NULL);
    if (!fs_write(script_path, script, strlen(script), error))
        return false;
    add_users_variables(launch, tool->users_env);
    anchor_search_paths(launch, variant_start_dir(placed));
    g_auto(GStrv) program = g_strv_builder_end(launch->argv);
    g_auto(GStrv) argv = command_line(tool, script_path, program);
    struct sigaction action = { .sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART };
    const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &action, NULL);
    bool started = placed->launcher ? start_in_launcher(placed->launcher, argv, launch->env, process, error)
                                    : start_directly(argv, launch->env, process, error);
    child = process->pid;
    return started;
}

int tool_wait(Launched *process)
{
    int status = launched_wait(process);
    child = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
