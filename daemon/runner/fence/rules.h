/* The fence's rules. Each fails with what a variant did, worded to follow "it", and with the remedy. */
#pragma once

#include "daemon/runner/fence/outside.h"
#include "daemon/runner/workloads/kind.h"

/* What is known of one variant. */
typedef struct {
    const PlacedVariant *placed;
    Footprint *footprint;
    Territory *territory;
    Outside *built; /* what its build did */
} Account;

static inline Land account_land(const Account *account, const Use *use)
{
    return territory_find(account->territory, use->path);
}

/* What it did with the file at that path from the top of its checkout; or NULL. */
static inline const Use *account_use_of_source(const Account *account, const char *name)
{
    g_autofree char *path = g_build_filename(account->placed->checkout_dir, name, NULL);
    return g_hash_table_lookup(account->footprint->by_path, path);
}

static inline bool account_has_read_source(const Account *account, const char *name)
{
    const Use *use = account_use_of_source(account, name);
    return use && use_takes_content(use);
}

typedef struct {
    GPtrArray *accounts; /* of all the variants that are being judged together */
    GPtrArray *edits;    /* edits_list() */
} Evidence;

typedef bool Rule(const Evidence *evidence, const Account *account, GError **error);

/* trespass.c: it used what is another's. */
Rule rule_other_trees, rule_shared_installs;
/* doubles.c: it used an installed copy of what it has itself. */
Rule rule_installed_modules, rule_installed_binaries, rule_unused_sources, rule_leftover_programs;
/* absences.c: it lacked what the user has. */
Rule rule_ignored_files, rule_lfs_pointers, rule_filtered_files, rule_altered_inputs;
/* saved.c: it read what another's call had saved, as far as saved_record() was told. */
Rule rule_saved_answers;
/* suites.c: it ran another copy of the suite, or nothing else. */
Rule rule_one_suite, rule_own_code;
/* timers.c: its command times itself. */
Rule rule_timers;

/* The same as far as the command's words tell, before it is run. */
bool timers_check_command(const PlacedVariant *placed, GError **error);
bool saved_record(const Account *account, GError **error);
/* If the error or the blamed log names a file that git ignores, and that the variant would have found in the
 * user's tree, adds that to the error. */
void absences_explain(const Account *account, GError **error);
