#include "client/lib/sources/trailers.h"

#include "schema/util/git.h"

GPtrArray *trailers_accepted(const char *dir, const char *baseline, const char *revision)
{
    const Git git = { .dir = dir };
    GPtrArray *globs = texts_new();
    /* Otherwise all of the revision's history would count, and with it changes that were accepted long ago.
     */
    if (!git_run(&git, NULL, "merge-base", baseline, revision, NULL))
        return globs;
    g_autofree char *listing = git_read(&git, NULL, "log", "--no-show-signature",
                                        "--format=%(trailers:key=Matrix-Accept,valueonly,unfold)", revision,
                                        "--not", baseline, "--", NULL);
    g_auto(GStrv) lines = g_strsplit(listing ? listing : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line))
            texts_add_once(globs, *line);
    return globs;
}
