/* A footprint: the files that a variant's processes were seen to use. */
#pragma once

#include "daemon/runner/job/placed_variant.h"
#include "daemon/worker/footprint.h"

typedef struct {
    char *path;    /* without links */
    char *spelled; /* as it was first asked for */
    bool read, written, appended, listed, absent;
    bool replaced;   /* written from its start, and not only updated */
    bool read_first; /* before it was replaced */
    bool saved;      /* opened for writing in a measured call */
    bool started;    /* as a program */
    bool loaded;     /* as the machine code of a process */
    bool linked;     /* to machine code of the variant's own */
    bool imported;   /* by Python */
    bool unseen;     /* a program whose own uses were not logged */
    bool is_private; /* to a container, so that what the host has at its path is something else */
} Use;

typedef struct {
    GPtrArray *uses; /* each path once; one that was only asked about has no flag */
    GHashTable *by_path;
    bool partial;     /* some process could not be followed */
    const View *view; /* of its processes; may be NULL */
} Footprint;

/* An empty log, for a variant's `footprint_fd`; or -1. */
int footprint_open(GError **error);
/* Takes an environment, and returns one in which processes add to the variant's footprint. */
GStrv footprint_watch(const PlacedVariant *placed, GStrv env);
/* Says whether the variant's processes are now making a measured call. */
void footprint_mark_call(const PlacedVariant *placed, bool in_call);
/* Has them log more, until the log is next emptied. `checkout` has no links. */
void footprint_ask_details(const PlacedVariant *placed, const char *checkout);
typedef void FootprintVisitor(void *data, FootprintMark mark, const char *path);
/* Shows each record that is yet to be collected, by its path on this host if it has one. Returns whether none
 * was lost. */
bool footprint_visit(const PlacedVariant *placed, FootprintVisitor *visit, void *data);
void footprint_discard(const PlacedVariant *placed);
/* Whether a path that is yet to be collected has one of those parts, which end with NULL. */
bool footprint_mentions(const PlacedVariant *placed, const char *const *parts);
/* What the variant's processes have used since the last call. A file that was opened for updating counts as
 * written if it has changed since `since_ns`, by the calendar. */
Footprint *footprint_collect(const PlacedVariant *placed, int64_t since_ns);
/* The same, of a log's text. */
Footprint *footprint_parse(const char *log, size_t size, int64_t since_ns);
void footprint_free(Footprint *footprint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Footprint, footprint_free)

/* The entry for a path on this host, or one that is private to the container. It is made if there is none. */
Use *footprint_add(Footprint *footprint, const char *path, bool is_private);

/* Whether what the file holds can have mattered. */
static inline bool use_takes_content(const Use *use)
{
    return use->read || use->started || use->loaded || use->imported;
}

/* Whether it ran as a program, a library or a module, or is compiled for that. A script is not counted. */
bool use_is_code(const Use *use);
