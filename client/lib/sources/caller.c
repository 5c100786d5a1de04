#include "client/lib/sources/caller.h"

#include <sched.h>
#include <sys/resource.h>

/* Those of the terminal's session mean nothing to a job, and would keep builds from being reused. */
static GPtrArray *variables_of_caller(void)
{
    static const char left_out[] =
        "^(_|(OLD)?PWD|SHLVL|PS[0-4]|PROMPT.*|LINES|COLUMNS|(COLOR)?TERM.*|LS_COLORS|STY|WINDOW.*|GPG_TTY|"
        ".*DISPLAY|XAUTHORITY|.*SESSION.*|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|NOTIFY_SOCKET|"
        "MAKE(FLAGS|LEVEL)|MFLAGS|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)|"
        "(MATRIX|SSH|TMUX|ZELLIJ|VSCODE|KITTY|ALACRITTY|WEZTERM|KONSOLE|GNOME|DIRENV)(_.*)?)$";
    g_autoptr(GRegex) is_left_out = g_regex_new(left_out, G_REGEX_RAW, 0, NULL);
    GPtrArray *variables = pairs_new();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (!g_regex_match(is_left_out, *name, 0, NULL) && g_utf8_validate(*name, -1, NULL) &&
            g_utf8_validate(g_getenv(*name), -1, NULL))
            pairs_set(variables, *name, g_getenv(*name));
    return variables;
}

static int64_t soft_limit(int resource)
{
    struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
    getrlimit(resource, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? -1 : (int64_t)limit.rlim_cur;
}

void caller_describe(Submission *submission)
{
    submission->environment = variables_of_caller();
    submission->process = caller_new();
    submission->process->stack_bytes = soft_limit(RLIMIT_STACK);
    submission->process->open_files = soft_limit(RLIMIT_NOFILE);
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int64_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            g_array_append_val(submission->process->cpus, cpu);
}
