#include "client/lib/sources/ancestry.h"

#include "schema/util/git.h"

/* Enough to reach past any wrong clock, without walking a long history. */
#define DEPTH "--max-count=2000"

/* `commits` has each one's line of "DATE HASH PARENT...", which is replaced by its ordinal. */
static int64_t ordinal_of(json_t *commits, const char *commit)
{
    const json_t *entry = json_object_get(commits, commit);
    if (!json_is_string(entry))
        return json_integer_value(entry);
    g_auto(GStrv) words = g_strsplit(json_string_value(entry), " ", -1);
    int64_t ordinal = g_ascii_strtoll(words[0], NULL, 10);
    for (char **parent = words + 2; *parent && **parent; parent++) {
        int64_t earliest = ordinal_of(commits, *parent) + 1;
        ordinal = MAX(ordinal, earliest);
    }
    json_set_int(commits, commit, ordinal);
    return ordinal;
}

void ancestry_describe(Pin *pin, const char *dir)
{
    const Git git = { .dir = dir };
    const char *revision = pin->revision;
    g_autofree char *listing =
        revision ? git_read(&git, NULL, "rev-list", DEPTH, "--timestamp", "--parents", revision, "--", NULL)
                 : NULL;
    if (!listing)
        return;
    g_autoptr(json_t) commits = json_object();
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 3);
        if (words[0] && words[1])
            json_set_text(commits, words[1], *line);
    }
    pin->ordinal = ordinal_of(commits, revision);

    /* In a shallow clone, only the commit's own text still names its parent. */
    g_autofree char *text =
        g_strv_length(lines) == 1 ? git_read(&git, NULL, "cat-file", "commit", revision, NULL) : NULL;
    g_auto(GStrv) header = g_strsplit(text ? text : "", "\n", 3);
    if (g_strv_length(header) == 3 && g_str_has_prefix(header[1], "parent "))
        set_text(&pin->parent, header[1] + strlen("parent "));
}
