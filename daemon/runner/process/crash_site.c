#include "daemon/runner/process/crash_site.h"

#include "daemon/runner/process/child.h"

char *crash_site_in_library(const View *view, const char *library, const char *offset)
{
    g_autofree char *name = g_path_get_basename(library);
    g_autofree char *path = view_find(view, library);
    g_autofree char *answer = path ? child_ask(environ, "addr2line", "-Cfse", path, offset) : NULL;
    g_auto(GStrv) lines = g_strsplit(answer ? answer : "", "\n", -1);
    if (g_strv_length(lines) < 2 || streq(lines[0], "??") || !g_utf8_validate(answer, -1, NULL))
        return g_strdup_printf("in %s+%s", name, offset);
    if (strchr(lines[1], '?'))
        return g_strdup_printf("in %s (%s+%s)", lines[0], name, offset);
    char *discriminator = strstr(lines[1], " (discriminator");
    if (discriminator)
        *discriminator = '\0';
    return g_strdup_printf("in %s (%s)", lines[0], lines[1]);
}

char *crash_site_in_traceback(const char *traceback, const char *workload_path)
{
    g_autoptr(GRegex) frame =
        g_regex_new("^  File \"(.*)\", line (\\d+) in (.*)$", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *folder = g_strconcat(workload_path, "/", NULL);
    g_autofree char *innermost = NULL;
    for (g_regex_match(frame, traceback, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        const char *path = parts[1], *line = parts[2], *function = parts[3];
        g_autofree char *file = g_path_get_basename(path);
        bool in_workload = streq(path, workload_path) || g_str_has_prefix(path, folder);
        if (in_workload && innermost)
            return g_strdup_printf("%s, from %s:%s", innermost, file, line);
        if (!innermost)
            innermost = g_strdup_printf("in %s (%s:%s)", function, file, line);
        if (in_workload)
            break;
    }
    return g_steal_pointer(&innermost);
}
