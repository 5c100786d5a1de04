#include "daemon/runner/fence/fence.h"

#include "daemon/runner/fence/rules.h"
#include "daemon/runner/job/edits.h"
#include "daemon/runner/workloads/kind.h"

static Account *account_collect(const PlacedVariant *placed, int64_t since_ns)
{
    Account *account = g_new(Account, 1);
    *account = (Account){ placed, footprint_collect(placed, since_ns), territory_new(placed),
                          outside_load(placed->cache_entry) };
    return account;
}

static void account_free(void *data)
{
    Account *account = data;
    footprint_free(account->footprint);
    territory_free(account->territory);
    outside_free(account->built);
    g_free(account);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Account, account_free)

/* `rules` ends with NULL. Those that come first say more exactly what is wrong. */
static bool enforce(const Evidence *evidence, Rule *const *rules, const char *subject, GError **error)
{
    for (; *rules; rules++) {
        EACH(const Account, account, evidence->accounts) {
            if ((*rules)(evidence, account, error))
                continue;
            g_prefix_error(error, "variant \"%s\" is refused: %s ", account->placed->variant->name, subject);
            return false;
        }
    }
    return true;
}

bool fence_build(const PlacedVariant *placed, int64_t started_ns, GError **failure, GError **error)
{
    static Rule *const rules[] = { rule_other_trees, NULL };
    g_autoptr(GPtrArray) accounts = g_ptr_array_new_with_free_func(account_free);
    Account *account = account_collect(placed, started_ns);
    g_ptr_array_add(accounts, account);
    if (*failure)
        absences_explain(account, failure);
    /* What a failed target compiled stays for the next. */
    return outside_record(placed, account->footprint, account->territory, started_ns, error) &&
           enforce(&(Evidence){ accounts, NULL }, rules, "its build", error);
}

/* A worker is killed, and so does not log the libraries that it has loaded since it started. */
static void add_mappings(Footprint *footprint, const PlacedVariant *placed)
{
    EACH(const Mapping, mapping, placed->mappings) {
        Use *use = footprint_add(footprint, mapping->path, mapping->is_private);
        use->loaded = true;
        use->linked |= workload_kind(placed)->links_libraries;
    }
    /* What it loaded was a copy, which is gone. */
    EACH(const Mapping, original, placed->originals)
        footprint_add(footprint, original->path, false)->loaded = true;
}

/* A device such as /dev/null does not count, but a file that has since been removed does. */
static bool is_shared(const Attempt *attempt, const Use *use, const Account *other)
{
    const Use *twin =
        use->written && !use->is_private ? g_hash_table_lookup(other->footprint->by_path, use->path) : NULL;
    if (!twin || !twin->written || path_within(use->spelled, attempt->scratch_dir))
        return false;
    return access(use->path, F_OK) < 0 || g_file_test(use->path, G_FILE_TEST_IS_REGULAR);
}

static bool share_a_file(const Attempt *attempt, const GPtrArray *accounts)
{
    EACH(const Account, account, accounts)
        for (guint other = 0; other < account_index; other++)
            EACH(const Use, use, account->footprint->uses)
                if (is_shared(attempt, use, accounts->pdata[other]))
                    return true;
    return false;
}

static bool judge_all(Attempt *attempt, Rule *const *rules, const char *subject, GError **error)
{
    g_autoptr(GPtrArray) accounts = g_ptr_array_new_with_free_func(account_free);
    EACH(const PlacedVariant, placed, attempt->variants) {
        Account *account = account_collect(placed, attempt->started_ns);
        add_mappings(account->footprint, placed);
        g_ptr_array_add(accounts, account);
    }
    EACH(const Account, account, accounts)
        if (!saved_record(account, error))
            return false;
    attempt->variants_share_files = share_a_file(attempt, accounts);
    bool is_whole;
    g_autoptr(GPtrArray) edits = edits_list(attempt, &is_whole);
    return enforce(&(Evidence){ accounts, edits }, rules, subject, error);
}

bool fence_commands(const Attempt *attempt, GError **error)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        if (timers_check_command(placed, error))
            continue;
        g_prefix_error(error, "variant \"%s\" is refused: it ", placed->variant->name);
        return false;
    }
    return true;
}

bool fence_checks(Attempt *attempt, GError **error)
{
    static Rule *const rules[] = { rule_other_trees, rule_shared_installs, rule_installed_modules, NULL };
    return !attempt->spec->check || judge_all(attempt, rules, "its check", error);
}

bool fence_workloads(Attempt *attempt, GError **error)
{
    static Rule *const rules[] = { rule_timers,
                                   rule_other_trees,
                                   rule_shared_installs,
                                   rule_installed_modules,
                                   rule_installed_binaries,
                                   rule_lfs_pointers,
                                   rule_ignored_files,
                                   rule_unused_sources,
                                   rule_leftover_programs,
                                   rule_filtered_files,
                                   rule_saved_answers,
                                   rule_altered_inputs,
                                   rule_one_suite,
                                   rule_own_code,
                                   NULL };
    return judge_all(attempt, rules, "it", error);
}

void fence_explain_loading(const Attempt *attempt, GError **error)
{
    EACH(const PlacedVariant, placed, attempt->variants) {
        if (attempt->blame->step != FAILED_LOAD || !streq(attempt->blame->variant, placed->variant->name))
            continue;
        g_autoptr(Account) account = account_collect(placed, attempt->started_ns);
        absences_explain(account, error);
    }
}
