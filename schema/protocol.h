/* The socket protocol: one JSON object a line, each way. docs/protocol.md lists the requests. */
#pragma once

#include "schema/util/json.h"

enum {
    PROTOCOL_VERSION = 1,
    PROTOCOL_MAX_REQUEST_BYTES = 8 << 20,
    PROTOCOL_MAX_UPLOADS = 10000,     /* for one job */
    PROTOCOL_CHUNK_BYTES = 256 << 10, /* of an upload or a log, before base64 */
};

#define PROTOCOL_MAX_UPLOAD_BYTES (INT64_C(8) << 30)

/* An `import` can hold millions of cases, so each is an array, which parses several times faster than
 * objects:
 *
 *     [name, benchmark, [axis, value, ...], result, ...]
 *
 * A result is [variant, null or {parity, detail, samples}, metric, value, ...]. A value is a number, or a
 * string that says why there is none. The object may also have a `workload`, `metric` and `units`, which
 * stand in for those of the variant, the job and the part. */
enum { IMPORTED_NAME, IMPORTED_BENCHMARK, IMPORTED_AXES, IMPORTED_RESULTS };
enum { IMPORTED_VARIANT, IMPORTED_MORE, IMPORTED_VALUES };

json_t *protocol_error_reply(const GError *error);
/* False, with the daemon's error, unless the reply reports success. */
bool protocol_check_reply(const json_t *reply, GError **error);

/* A socket connected to `path`, or -1. */
int protocol_connect(const char *path, GError **error);
/* Refuses a path that a socket address would silently cut short. */
bool protocol_check_path(const char *path, GError **error);
