/* Whose a path is, as one variant sees it. All paths here are absolute and have no links. */
#pragma once

#include "daemon/runner/job/attempt.h"
#include "daemon/runner/job/files.h"

typedef enum {
    LAND_OUTSIDE,
    LAND_CHECKOUT, /* its own */
    LAND_BUILD,    /* the rest of its cache entry */
    LAND_MATRIXD,  /* the job's folder, and matrixd's own programs */
    LAND_USER,     /* a tree that a variant was taken from, or that another one uses in place */
    LAND_RIVAL,    /* another variant's cache entry, or an earlier job's */
} LandKind;

typedef struct {
    LandKind kind;
    const char *name; /* the path from the top of that land, within the path that was asked about */
    const char *twin; /* the top of the variant's tree for a LAND_USER, of the user's for a LAND_CHECKOUT */
    const PlacedVariant *owner; /* of a LAND_RIVAL or a tree in place; may be NULL */
} Land;

typedef struct Territory Territory;

Territory *territory_new(const PlacedVariant *placed);
void territory_free(Territory *territory);

/* A virtual environment often lies in the user's tree. It is no part of it, but LAND_OUTSIDE. */
Land territory_find(const Territory *territory, const char *path);
