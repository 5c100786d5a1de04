#include "schema/util/paths.h"

char *paths_state_dir(void)
{
    const char *state = g_getenv("XDG_STATE_HOME");
    if (state && g_path_is_absolute(state))
        return g_build_filename(state, "matrixd", NULL);
    return g_build_filename(g_get_home_dir(), ".local", "state", "matrixd", NULL);
}

char *paths_user_socket(void)
{
    const char *runtime = g_getenv("XDG_RUNTIME_DIR");
    g_autofree char *dir = runtime && g_path_is_absolute(runtime) ? g_strdup(runtime) : paths_state_dir();
    return g_build_filename(dir, "matrixd.sock", NULL);
}

char *paths_program(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *dir = g_path_get_dirname(self ? self : ".");
    return g_build_filename(dir, name, NULL);
}

char *paths_library(const char *name)
{
    g_autofree char *beside = paths_program(name);
    g_autofree char *relative = g_strconcat("../lib/matrixd/", name, NULL);
    return access(beside, F_OK) == 0 ? g_steal_pointer(&beside) : paths_program(relative);
}
