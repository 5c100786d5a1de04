#include "daemon/store/counters.h"

#include "daemon/store/db.h"

#define OR_ADD " ON CONFLICT (name, subject, kind) DO UPDATE SET value = value + excluded.value"

bool counters_add(Store *store, CounterName name, const char *subject, const char *kind, int64_t amount,
                  GError **error)
{
    return db_run(store, error, "INSERT INTO counters VALUES (?, ?, ?, ?)" OR_ADD, "ttti",
                  counter_names[name], subject, kind, amount);
}

bool counters_add_job(Store *store, int64_t job, GError **error)
{
    return db_run(store, error,
                  "INSERT INTO counters SELECT ?, coalesce(executor, 'local'), "
                  "CASE WHEN state = 'done' THEN coalesce(gate, 'incomplete') ELSE state END, 1 "
                  "FROM jobs WHERE id = ? AND members = 0 AND NOT backfill" OR_ADD,
                  "ti", counter_names[COUNTER_JOBS], job);
}

GPtrArray *counters_list(Store *store, GError **error)
{
    return db_records(store, counter_type(), error, "SELECT name, subject, kind, value FROM counters", "");
}

int64_t counters_find(const GPtrArray *counters, CounterName name, const char *subject, const char *kind)
{
    EACH(const Counter, counter, counters)
        if (counter->name == name && streq(counter->subject, subject) && streq(counter->kind, kind))
            return counter->value;
    return 0;
}
