/* Turns the packs in a job's folder into a variant's private checkout. */
#pragma once

#include "daemon/runner/job/attempt.h"
#include "schema/util/git.h"

enum { SOURCES_DATE = 946684800 /* 2000 */ };

/* For git in one of a checkout's repositories. It borrows `dir`. */
Git checkout_git(const char *dir);
/* Each repository, submodules included, gets the files of one commit, with its tags and ancestors. */
bool checkout_variant(const PlacedVariant *placed, GError **error);
/* Whether a file is compiled code. */
bool checkout_is_product(const char *path);
/* Makes compiled files in the checkout older than any source, so that make does not trust them. */
void checkout_age_products(const PlacedVariant *placed);
/* Gives one date to the sources and `files` that have not changed since then. gzip, tar and zip record it. */
void checkout_backdate(const PlacedVariant *placed, int64_t before_ns);
