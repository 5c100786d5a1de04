#include "client/lib/sources/caller.h"

#include <sched.h>
#include <sys/resource.h>

/* Those of the terminal's session mean nothing to a job, and would keep builds from being reused. */
static json_t *variables_of_caller(void)
{
    static const char left_out[] =
        "^(_|(OLD)?PWD|SHLVL|PS[0-4]|PROMPT.*|LINES|COLUMNS|(COLOR)?TERM.*|LS_COLORS|STY|WINDOW.*|GPG_TTY|"
        ".*DISPLAY|XAUTHORITY|.*SESSION.*|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|NOTIFY_SOCKET|"
        "MAKE(FLAGS|LEVEL)|MFLAGS|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)|"
        "(MATRIX|SSH|TMUX|ZELLIJ|VSCODE|KITTY|ALACRITTY|WEZTERM|KONSOLE|GNOME|DIRENV)(_.*)?)$";
    g_autoptr(GRegex) is_left_out = g_regex_new(left_out, G_REGEX_RAW, 0, NULL);
    json_t *variables = json_object();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (!g_regex_match(is_left_out, *name, 0, NULL))
            json_object_set_new(variables, *name, json_string(g_getenv(*name)));
    return variables;
}

static json_t *cpus_of_caller(void)
{
    json_t *cpus = json_array();
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            json_array_append_new(cpus, json_integer(cpu));
    return cpus;
}

static json_int_t soft_limit(int resource)
{
    struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
    getrlimit(resource, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? -1 : (json_int_t)limit.rlim_cur;
}

void caller_describe(json_t *submission)
{
    json_object_set_new(submission, "environment", variables_of_caller());
    json_object_set_new(submission, "process",
                        json_pack("{so sI sI}", "cpus", cpus_of_caller(), "stack_bytes",
                                  soft_limit(RLIMIT_STACK), "open_files", soft_limit(RLIMIT_NOFILE)));
}
