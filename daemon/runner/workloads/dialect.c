#include "daemon/runner/workloads/dialect.h"

#include "daemon/runner/job/case_result.h"

static const char all_arguments[] = "\"$@\"";

static void listed_case_free(void *data)
{
    ListedCase *listed = data;
    case_free(listed->id);
    g_free(listed->key);
    g_strfreev(listed->words);
    g_free(listed);
}

Listing *listing_new(void)
{
    Listing *listing = g_new0(Listing, 1);
    listing->cases = g_ptr_array_new_with_free_func(listed_case_free);
    return listing;
}

void listing_free(Listing *listing)
{
    if (!listing)
        return;
    g_ptr_array_unref(listing->cases);
    g_free(listing->crash);
    g_free(listing);
}

ListedCase *listing_add(Listing *listing, Case *id, const char *key, GStrv words)
{
    ListedCase *listed = g_new(ListedCase, 1);
    *listed = (ListedCase){ .id = id, .key = g_strdup(key), .words = words };
    g_ptr_array_add(listing->cases, listed);
    return listed;
}

char *dialect_trim(const char *command)
{
    char *trimmed = g_strchomp(g_strdup(command));
    if (g_str_has_suffix(trimmed, " \"$@\""))
        trimmed[strlen(trimmed) - strlen(all_arguments) - 1] = '\0';
    return trimmed;
}

char *dialect_add_arguments(const char *command, GStrvBuilder *arguments)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(command));
    g_auto(GStrv) words = g_strv_builder_end(arguments);
    g_autoptr(GString) quoted = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        g_autofree char *one = g_shell_quote(*word);
        g_string_append_printf(quoted, " %s", one);
    }
    if (strstr(trimmed, all_arguments))
        return g_strconcat("set --", quoted->str, "; ", trimmed, NULL);
    return g_strconcat(trimmed, quoted->str, NULL);
}

char *dialect_seconds(int64_t length_ns)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strdup(g_ascii_formatd(digits, sizeof digits, "%.6g", (double)length_ns / SECOND_NS));
}

void dialect_fail_unheeded(GError *problem, const char *library, GError **error)
{
    g_autoptr(GError) owned = problem;
    g_set_error(error, CASE_ERROR, CASE_BROKE,
                "its cases cannot be listed: %s. The flags of %s are added to the end of the command, or "
                "where it has \"$@\"; a program that does not take them can be a `harness`",
                owned ? owned->message : "it did not write the result file that a flag named", library);
}
