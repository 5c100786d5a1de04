/* The parts of a spec that give each variant an environment with its own checkout installed. */
#pragma once

#include "schema/util/base.h"

/* Each is written to the spec as it is. */
typedef struct {
    char *build;
    const char *python;
    const char *path; /* for PATH */
} Install;

/* `python` is the interpreter whose packages the environments share, and `build` a command to run before
 * installing; either may be NULL. The project is the nearest one from `cwd` up to `top`. */
Install *install_new(const char *python, const char *build, const char *cwd, const char *top, GError **error);
void install_free(Install *install);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Install, install_free)
