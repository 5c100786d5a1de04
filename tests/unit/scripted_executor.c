#include "tests/unit/scripted_executor.h"

Script script;

static void note(const char *event, const Stage *stage)
{
    g_string_append_printf(script.events, "%s%s %d", script.events->len ? ", " : "", event,
                           (int)stage->job.id);
}

static bool configure(Executor *executor, const Fields *fields, const Node *settings, GError **error)
{
    return field_bool(fields, settings, "builds_there", &executor->builds_there, error);
}

static void *open_script(const QueueContext *context)
{
    return &script;
}

static bool recover(void *self, bool interrupted, bool *clear, GError **error)
{
    script.was_interrupted = interrupted;
    *clear = !script.has_leftovers;
    return true;
}

static void close_script(void *self)
{
}

static void start(Stage *stage)
{
    g_ptr_array_add(script.stages, stage);
    stage->own = g_new0(bool, 1);
    stage->busy = true;
    if (stage->kind->is_remote)
        note("send", stage);
    else
        note(stage->job.state == JOB_BUILDING ? "build" : "measure", stage);
}

static void suspend(Stage *stage, bool suspended)
{
    bool *was_suspended = stage->own;
    if (suspended != *was_suspended)
        note(suspended ? "suspend" : "resume", stage);
    *was_suspended = suspended;
}

static void cancel(Stage *stage)
{
    note("cancel", stage);
}

static char *explain(const Stage *stage)
{
    return g_strdup(stage->blocked ? "its folder is away" : NULL);
}

static void release(Stage *stage)
{
    g_ptr_array_remove(script.stages, stage);
    g_free(stage->own);
}

#define SCRIPTED                                                                                             \
    .configure = configure, .open = open_script, .close = close_script, .start = start, .cancel = cancel,    \
    .explain = explain, .release = release

const ExecutorKind scripted_executor = {
    .name = "scripted", .recover = recover, .suspend = suspend, SCRIPTED
};
const ExecutorKind scripted_cluster = { .name = "scripted_cluster", .is_remote = true, SCRIPTED };
