#include "daemon/runner/job/provenance.h"

#include <math.h>
#include <sched.h>
#include <sys/utsname.h>

#include "daemon/runner/job/mappings.h"
#include "schema/util/fs.h"

/* The value in the first line of a file that reads KEY, blanks, a separator and the value. */
static char *read_field(const char *path, const char *key, char separator)
{
    g_autofree char *text = fs_read_trimmed(path);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char *rest = g_str_has_prefix(*line, key) ? g_strchug(*line + strlen(key)) : NULL;
        if (rest && *rest == separator)
            return g_strdup(g_strstrip(g_strdelimit(rest + 1, "\"", ' ')));
    }
    return NULL;
}

char *provenance_cpu_model(void)
{
    char *model = read_field("/proc/cpuinfo", "model name", ':');
    if (model)
        return model;
    /* Arm kernels give numbers only. */
    struct utsname system;
    uname(&system);
    g_autofree char *maker = read_field("/proc/cpuinfo", "CPU implementer", ':');
    g_autofree char *part = read_field("/proc/cpuinfo", "CPU part", ':');
    return g_strjoin(" ", system.machine, maker, part, NULL);
}

double provenance_load(void)
{
    double load;
    return getloadavg(&load, 1) == 1 ? round(load * 100) / 100 : NAN;
}

json_t *provenance_host(void)
{
    struct utsname system;
    cpu_set_t cpus;
    uname(&system);
    g_autofree char *cpu = provenance_cpu_model();
    g_autofree char *os = read_field("/etc/os-release", "PRETTY_NAME", '=');
    g_autofree char *governor = fs_read_trimmed("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
    int count =
        sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : (int)g_get_num_processors();
    return json_pack("{so so si so ss ss so so ss}", "host", json_text(system.nodename), "cpu",
                     json_text(cpu), "cpus", count, "governor", json_text(governor), "architecture",
                     system.machine, "kernel", system.release, "os", json_text(os), "load",
                     json_finite(provenance_load()), "matrixd", MATRIX_VERSION);
}

json_t *provenance_hash_files(const char *root, const GPtrArray *names, GError **error)
{
    g_autoptr(json_t) hashes = json_object();
    EACH(const char, name, names) {
        g_autoptr(GPtrArray) files = fs_list(root, name, error);
        if (!files)
            return NULL;
        EACH(const char, file, files) {
            g_autofree char *path = g_build_filename(root, file, NULL);
            g_autofree char *hash = fs_hash(path, error);
            if (!hash)
                return NULL;
            json_set_text(hashes, file, hash);
        }
    }
    return g_steal_pointer(&hashes);
}

json_t *provenance_libraries(const PlacedVariant *placed, pid_t pid)
{
    /* Larger ones are vendors' libraries, which take seconds to hash and which package versions identify. */
    const int64_t largest_bytes = 16 << 20;
    json_t *hashes = json_object();
    mappings_note(placed, pid);
    EACH(const Mapping, mapping, placed->mappings) {
        const char *path = mapping->path;
        bool own =
            g_str_has_prefix(path, placed->cache_entry) || g_str_has_prefix(path, variant_start_dir(placed));
        if (mapping->is_gone || mapping->is_private || mapping->size_bytes > largest_bytes ||
            !(own || strstr(path, "-packages/")))
            continue;
        g_autofree char *hash = fs_hash(path, NULL);
        if (hash)
            json_set_text(hashes, strrchr(path, '/') + 1, hash);
    }
    return hashes;
}

char *provenance_digest(const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}
