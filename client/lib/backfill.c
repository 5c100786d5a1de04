#include "client/lib/backfill.h"

#include "client/lib/cli.h"
#include "client/lib/sources/range.h"
#include "client/lib/upload.h"
#include "schema/spec/subject.h"
#include "schema/util/stamps.h"

enum { BACKFILL_PRIORITY = -100, COMMITS_PER_REMARK = 50 };

/* One combination of the sweep's values. A spec without a sweep has just one. */
typedef struct {
    SweepMember *member; /* for no commit yet */
    char *name, *source;
    Precedent *precedent;
} Point;

static void point_free(void *data)
{
    Point *point = data;
    sweep_member_free(point->member);
    g_free(point->name);
    g_free(point->source);
    precedent_free(point->precedent);
    g_free(point);
}

static void entry_free(void *entry)
{
    g_free(((BackfillEntry *)entry)->problem);
    g_free(entry);
}

void backfill_free(Backfill *backfill)
{
    if (!backfill)
        return;
    g_free(backfill->name);
    g_clear_pointer(&backfill->commits, g_ptr_array_unref);
    g_ptr_array_unref(backfill->points);
    g_ptr_array_unref(backfill->entries);
    g_free(backfill);
}

static bool add_point(Backfill *backfill, const Submission *submission, const SweepMember *member,
                      GPtrArray *data, GError **error)
{
    g_autoptr(Submission) own = spec_member_submission(submission, member);
    g_autoptr(Spec) spec = spec_load(own, error);
    if (!spec)
        return false;
    const Variant *subject = spec_subject(spec);
    if (!subject)
        return fail(error, ERROR_INPUT, "%s measures no repository: add a line such as \"source: .\"",
                    submission->file);
    if (subject->workload.kind == WORKLOAD_NONE)
        return fail(error, ERROR_INPUT, "%s has no \"workload\", so its jobs give no history",
                    submission->file);
    EACH(const char, path, spec->data)
        texts_add_once(data, path);
    Point *point = g_new0(Point, 1);
    g_ptr_array_add(backfill->points, point);
    point->name = secrets_mask_name(cli_secrets(), spec->name);
    point->source = g_strdup(subject->path ? subject->path : subject->source);
    point->member = sweep_member_copy(member);
    point->member->past = past_commit_copy(&(PastCommit){ .revision = "", .suite = (char *)subject->ref });
    return streq(point->source, ((const Point *)backfill->points->pdata[0])->source) ||
           fail(error, ERROR_INPUT,
                "the sweep is over several sources, and a range is of one: choose it with --set");
}

/* Only a runner hashes data sets, so this stands for their content. What cannot be seen from here is like
 * nothing else. */
static char *fingerprint_data(const Link *link, const GPtrArray *data)
{
    g_autoptr(GString) digests = g_string_new(NULL);
    EACH(const char, path, data) {
        g_autofree char *digest = link_is_remote(link) ? NULL : stamps_digest(path, LINKS_FOLLOWED);
        if (!digest)
            digest = g_uuid_string_random();
        g_string_append(digests, digest);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, digests->str, -1);
}

static bool add_points(Backfill *backfill, const Link *link, Submission *submission, GError **error)
{
    g_autoptr(Spec) spec = spec_load(submission, error);
    if (!spec)
        return false;
    backfill->name = g_strconcat(BACKFILL_PREFIX, spec->name, NULL);
    g_autoptr(GPtrArray) members = spec_sweep_members(spec);
    g_autoptr(GPtrArray) data = texts_new();
    EACH(const SweepMember, member, members)
        if (!add_point(backfill, submission, member, data, error))
            return false;
    submission->fingerprint = data->len ? fingerprint_data(link, data) : NULL;
    return true;
}

static GArray *choose_places(const Backfill *backfill, int64_t steps, GError **error)
{
    guint count = backfill->commits->len, wanted = steps && steps < count ? (guint)steps : count;
    guint most = SPEC_MAX_MEMBERS / backfill->points->len;
    if (wanted <= most)
        return range_coarse_to_fine(count, wanted);
    return fail_null(error, ERROR_INPUT,
                     "%u commits%s are more than a backfill's limit of %d jobs: pass --steps %u or fewer, or "
                     "split the range",
                     wanted, backfill->points->len > 1 ? " for each job of the sweep" : "", SPEC_MAX_MEMBERS,
                     most);
}

/* Adds the entry's job to the submission's members, unless history has it. A commit whose sources cannot be
 * had, such as a lost submodule's, is like one that does not build. */
static bool add_job(Upload *upload, Link *link, Submission *submission, Point *point, BackfillEntry *entry,
                    GError **error)
{
    g_autoptr(SweepMember) member = sweep_member_copy(point->member);
    set_text(&member->past->revision, entry->commit->name);
    g_autoptr(Submission) own = spec_member_submission(submission, member);
    if (!point->precedent)
        point->precedent = precedent_new(upload->sources, own, error);
    entry->precedent = point->precedent;
    if (!point->precedent || !precedent_find(point->precedent, link, entry->commit->name, &entry->job, error))
        return false;
    if (entry->job)
        return true;
    g_autoptr(GError) problem = NULL;
    entry->is_new = upload_add_job(upload, link, own, member->pins, NULL, &problem);
    if (entry->is_new) {
        g_ptr_array_add(submission->members, g_steal_pointer(&member));
    } else if (problem->code == ERROR_INPUT) {
        entry->problem = secrets_mask(cli_secrets(), problem->message);
        cli_say("warning: %.10s is left out: %s", entry->commit->name, entry->problem);
    } else {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    return true;
}

static bool submit_places(Backfill *backfill, Link *link, Submission *submission, const GArray *places,
                          GError **error)
{
    g_autoptr(Upload) upload = upload_new();
    for (guint i = 0; i < places->len; i++) {
        if (i && i % COMMITS_PER_REMARK == 0)
            cli_say("%u of %u commits have been read", i, places->len);
        EACH(Point, point, backfill->points) {
            guint place = g_array_index(places, guint, i);
            BackfillEntry *entry = g_new(BackfillEntry, 1);
            *entry = (BackfillEntry){ .commit = backfill->commits->pdata[place],
                                      .name = point->name,
                                      .place = place };
            g_ptr_array_add(backfill->entries, entry);
            if (!add_job(upload, link, submission, point, entry, error))
                return false;
        }
    }
    if (submission->members->len == 0)
        return true;
    backfill->job = upload_submit(upload, link, submission, false, error);
    /* Members have the ids after their parent's. */
    int64_t id = backfill->job;
    EACH(BackfillEntry, entry, backfill->entries)
        if (entry->is_new)
            entry->job = ++id;
    return backfill->job != 0;
}

Backfill *backfill_submit(Link *link, Submission *submission, const char *range, int64_t steps,
                          GError **error)
{
    g_autoptr(Backfill) backfill = g_new0(Backfill, 1);
    backfill->points = g_ptr_array_new_with_free_func(point_free);
    backfill->entries = g_ptr_array_new_with_free_func(entry_free);
    if (!add_points(backfill, link, submission, error))
        return NULL;
    backfill->commits = range_list(((const Point *)backfill->points->pdata[0])->source, range, error);
    g_autoptr(GArray) places = backfill->commits ? choose_places(backfill, steps, error) : NULL;
    if (!places)
        return NULL;
    submission->backfill = true;
    if (submission->priority == NO_INT)
        submission->priority = BACKFILL_PRIORITY;
    return submit_places(backfill, link, submission, places, error) ? g_steal_pointer(&backfill) : NULL;
}
