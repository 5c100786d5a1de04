#include "daemon/runner/job/redirect.h"

#include "daemon/runner/job/files.h"
#include "daemon/runner/process/child.h"
#include "schema/util/embed.h"
#include "schema/util/fs.h"

extern const EmbeddedFile embedded_sitecustomize[];

const char *redirect_python_source(void)
{
    return embedded_sitecustomize[0].data;
}

bool redirect_install(const PlacedVariant *placed, GError **error)
{
    const EmbeddedFile *module = &embedded_sitecustomize[0];
    g_autofree char *path = g_build_filename(placed->cache_entry, "python", module->name, NULL);
    return fs_write(path, module->data, module->size, error);
}

/* The user's folder stays, behind the variant's own: it may hold tools that no checkout has. */
static char *redirect_list(const PlacedVariant *placed, const char *list)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(GStrv) folders = g_strsplit(list, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *real = **folder == '/' ? realpath(*folder, NULL) : NULL;
        const char *path = real ? real : *folder;
        const char *name = path_within(path, placed->pin->origin);
        if (name && !path_within(path, placed->attempt->cache_dir) &&
            !path_within(path, placed->attempt->dir) && !path_is_installed(path, placed->pin->origin)) {
            g_autofree char *own = g_build_filename(placed->checkout_dir, name, NULL);
            g_strv_builder_add(builder, own);
        }
        g_strv_builder_add(builder, *folder);
    }
    g_auto(GStrv) redirected = g_strv_builder_end(builder);
    return g_strjoinv(":", redirected);
}

GStrv redirect_environment(const PlacedVariant *placed, GStrv env)
{
    static const char *const lists[] = {
        "PATH",           "LD_LIBRARY_PATH",    "LIBRARY_PATH",      "CPATH",
        "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CMAKE_PREFIX_PATH", "PKG_CONFIG_PATH",
        "CLASSPATH",      "NODE_PATH",          "PERL5LIB"
    };
    if (!placed->cache_entry || !placed->pin->origin || placed->variant->in_place)
        return env;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const char *list = g_environ_getenv(env, lists[i]);
        if (!list)
            continue;
        g_autofree char *redirected = redirect_list(placed, list);
        env = g_environ_setenv(env, lists[i], redirected, true);
    }
    g_autofree char *module_dir = g_build_filename(placed->cache_entry, "python", NULL);
    env = g_environ_setenv(env, "MATRIX_ORIGIN", placed->pin->origin, true);
    env = g_environ_setenv(env, "MATRIX_CHECKOUT", placed->checkout_dir, true);
    return environ_prepend(env, "PYTHONPATH", module_dir);
}
