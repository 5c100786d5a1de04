/* A Python module of benchmarks, which the variant's own interpreter imports. */
#include "daemon/runner/workloads/python.h"

#include "daemon/runner/process/launched.h"
#include "daemon/runner/workloads/assets.h"
#include "daemon/worker/attach.h"
#include "schema/util/fs.h"

/* `python -c` would put the current folder first on the path; the worker arranges the path itself. Its own
 * package is in the cache, so its bytecode is kept whatever the user prefers. */
static const char python_start[] =
    "import sys\n"
    "if sys.version_info < (3, 8): sys.exit('matrixd needs Python 3.8 or later')\n"
    "sys.path[:] = [sys.argv.pop(1)] + [path for path in sys.path if path]\n"
    "unwritten, sys.dont_write_bytecode = sys.dont_write_bytecode, False\n"
    "import matrix_worker\n"
    "sys.dont_write_bytecode = unwritten\n"
    "from matrix_worker.serve import main\n"
    "del sys.path[0]\n"
    "main()\n";

/* What daemon/worker/attach.c does for a native workload. */
static const char python_attach[] =
    "import _socket, os\n"
    "os.chdir(os.environ.pop('" ATTACH_VARIABLE "'))\n"
    "channel = _socket.socket(_socket.AF_UNIX)\n"
    "channel.connect('" ATTACH_SOCKET "')\n"
    "channel.detach() if channel.fileno() == 3 else os.dup2(channel.fileno(), 3)\n"
    "channel.close()\n"
    "os.chdir('" ATTACH_START "')\n";

static char *ask_interpreter(const PlacedVariant *placed, char **env, const char *name)
{
    return launched_ask(placed->launcher, env, name, "-S", "-c", "import sys; print(sys.executable)");
}

bool python_find_interpreter(PlacedVariant *placed, GError **error)
{
    g_autofree char *name =
        variant_expand(placed, placed->variant->python ? placed->variant->python : "python3");
    g_auto(GStrv) env = variant_environment(placed);
    if (strchr(name, '/') && launcher_is_container(placed->launcher)) {
        g_autofree char *built = g_canonicalize_filename(name, variant_start_dir(placed));
        g_autofree char *beside_spec = g_canonicalize_filename(name, placed->attempt->spec->directory);
        /* On the host, a virtual environment's link into the image may lead nowhere. */
        struct stat status;
        placed->interpreter = ask_interpreter(placed, env, lstat(built, &status) == 0 ? built : beside_spec);
    } else if (strchr(name, '/')) {
        g_autofree char *built = g_canonicalize_filename(name, variant_start_dir(placed));
        g_autofree char *beside_spec = g_canonicalize_filename(name, placed->attempt->spec->directory);
        placed->interpreter = child_find(access(built, X_OK) == 0 ? built : beside_spec, env);
    } else {
        /* A name on the PATH is often a shim, which would slow the start of every round. */
        placed->interpreter = ask_interpreter(placed, env, name);
    }
    if (!placed->interpreter)
        return fail(error, ERROR_FAILED, "variant \"%s\" has no interpreter at %s%s: set \"python\"",
                    placed->variant->name, name,
                    launcher_is_container(placed->launcher) ? " in its container" : "");
    return true;
}

bool python_launch(const PlacedVariant *placed, const char *loader, const char *argument, Launch *launch,
                   GError **error)
{
    g_autofree char *package = assets_install_python(placed->attempt->cache_dir, error);
    if (!package)
        return false;
    g_autofree char *start = g_strconcat(launch->is_debugged ? python_attach : "", python_start, NULL);
    strv_add(launch->argv, placed->interpreter, "-c", start, package, loader, argument);
    return true;
}

static bool launch_module(const PlacedVariant *placed, Launch *launch, GError **error)
{
    g_autofree char *path = workload_path(placed);
    return python_launch(placed, "module", path, launch, error);
}

const WorkloadKind python_kind = {
    PYTHON_TRAITS,
    .digest_fact = "module_sha256",
    .launch = launch_module,
};
