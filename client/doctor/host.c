#include "client/doctor/host.h"

#include <math.h>

#include "schema/util/fs.h"

#define CPU_DIR "/sys/devices/system/cpu/"

enum { TIME_IDLE = 3, TIME_WAITING, TIME_STOLEN = 7, N_TIMES };

static double read_cpu_times(double times[N_TIMES])
{
    g_autofree char *text = fs_read_trimmed("/proc/stat");
    char *rest = text ? strchr(text, ' ') : NULL;
    double total = 0;
    for (int i = 0; i < N_TIMES; i++) {
        times[i] = rest ? g_ascii_strtod(rest, &rest) : NAN;
        total += times[i];
    }
    return total;
}

static bool file_matches(const char *path, const char *pattern)
{
    g_autofree char *text = fs_read_trimmed(path);
    return text && g_regex_match_simple(pattern, text, 0, 0);
}

static void read_word(const char *path, char *word, size_t size)
{
    g_autofree char *text = fs_read_trimmed(path);
    g_strlcpy(word, text ? text : "", size);
}

Host host_read(void)
{
    double before[N_TIMES], after[N_TIMES], start = read_cpu_times(before);
    g_usleep(G_USEC_PER_SEC / 3);
    double total = read_cpu_times(after) - start;
    double idle = after[TIME_IDLE] - before[TIME_IDLE] + after[TIME_WAITING] - before[TIME_WAITING];
    Host host = {
        .stolen = (after[TIME_STOLEN] - before[TIME_STOLEN]) / total,
        .boosts = file_matches(CPU_DIR "cpufreq/boost", "^1") ||
                  file_matches(CPU_DIR "intel_pstate/no_turbo", "^0"),
        .shares_cores = file_matches(CPU_DIR "smt/active", "^1"),
        .is_virtual = file_matches("/proc/cpuinfo", " hypervisor\\b"),
        .has_quota = file_matches("/sys/fs/cgroup/cpu.max", "^[0-9]"),
    };
    host.busy = 1 - idle / total - host.stolen;
    read_word(CPU_DIR "cpu0/cpufreq/scaling_governor", host.governor, sizeof host.governor);
    read_word("/sys/devices/system/clocksource/clocksource0/current_clocksource", host.clock,
              sizeof host.clock);
    return host;
}

void host_add_finding(GPtrArray *findings, const char *check, const char *remedy, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    HostFinding *finding = g_new(HostFinding, 1);
    *finding = (HostFinding){ g_strdup(check), !remedy, g_strdup_vprintf(format, args), g_strdup(remedy) };
    va_end(args);
    g_ptr_array_add(findings, finding);
}

void host_judge(const Host *host, GPtrArray *findings)
{
    if (!isnan(host->busy))
        host_add_finding(findings, "load",
                         host->busy > 0.15 ? "stop the other work, or keep it off the CPUs that cpus.measure "
                                             "names in the daemon's config"
                                           : NULL,
                         "the CPUs were %.0f%% busy before the comparison", 100 * fmax(host->busy, 0));
    bool scales = *host->governor && !streq(host->governor, "performance");
    host_add_finding(findings, "governor",
                     scales ? "sudo cpupower frequency-set --governor performance" : NULL, "%s",
                     *host->governor ? host->governor : "this kernel does not control the frequency");
    if (host->boosts)
        host_add_finding(findings, "boost",
                         "turn it off where times must compare from day to day; ratios hardly need that",
                         "the frequency follows the temperature");
    if (host->shares_cores)
        host_add_finding(findings, "threads", "give cpus.measure whole cores, and keep other work off them",
                         "each core runs several hardware threads");
    if (host->is_virtual)
        host_add_finding(
            findings, "virtual machine",
            "other guests share its cores and caches: allow more rounds, or use a dedicated host",
            "the hypervisor withheld %.0f%% of the time", 100 * fmax(host->stolen, 0));
    if (host->has_quota)
        host_add_finding(findings, "quota", "limit the container by a set of CPUs instead",
                         "a CPU quota stops this container's processes now and then");
    if (g_strv_contains((const char *[]){ "hpet", "acpi_pm", "jiffies", NULL }, host->clock))
        host_add_finding(findings, "clock", "see why the kernel gave up the TSC, in dmesg",
                         "%s is slow to read, so blocks are long", host->clock);
}

void host_judge_gpu(const ListedDevice *gpu, GPtrArray *findings)
{
    g_autofree char *check = g_strdup_printf("GPU %d", gpu->index == NO_INT ? 0 : (int)gpu->index);
    if (!gpu->lease && gpu->obstacle)
        host_add_finding(findings, check,
                         "jobs wait for it: run such programs under `matrixctl hold`, or see \"foreign\" in "
                         "the daemon's config",
                         "%s", gpu->obstacle);
    else if (gpu->compute_mode == COMPUTE_PROHIBITED || gpu->compute_mode == COMPUTE_EXCLUSIVE)
        host_add_finding(
            findings, check,
            "variants can take short turns only in the default mode: sudo nvidia-smi --compute-mode=DEFAULT",
            "its compute mode is %s", compute_mode_names[gpu->compute_mode]);
    else
        host_add_finding(findings, check, NULL, "%s, %s", gpu->model, gpu->lease ? gpu->lease : "free");
    if (gpu->slowed)
        host_add_finding(findings, check,
                         "rounds will be repeated: let it cool, or lock its clocks lower with nvidia-smi "
                         "--lock-gpu-clocks",
                         "throttled by %s", gpu->throttled_by);
}
