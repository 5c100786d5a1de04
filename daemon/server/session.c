#include "daemon/server/session.h"

bool session_may_touch(const Session *session, int64_t owner, const char *what, GError **error)
{
    int64_t user = connection_user(session->connection);
    if (user == owner || user == geteuid() || user == 0)
        return true;
    return fail(error, ERROR_INPUT, "%s is for %s: you are user %d", what,
                owner == geteuid() ? "the daemon's user alone" : "its owner and the daemon's user alone",
                (int)user);
}
