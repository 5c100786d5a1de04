/* A spec's `launcher`: what is known of it, and the environments that it and its programs get. */
#pragma once

#include <sched.h>

#include "daemon/runner/process/view.h"

typedef struct {
    GStrv argv;       /* argv[0] is a path */
    char *dir;        /* where it starts */
    char *socket_dir; /* a folder that is seen inside it too */
    GStrv settings;   /* the variables that it gets, besides those that this process inherited */
    GStrv variables;  /* others that it always gets, although its programs may be meant to lack them */
    GStrv reserved;   /* the names of variables that are this process's to set, whatever it does to them */
    /* The rest is what launcher_learn() saw. */
    GStrv seen;               /* the environment inside */
    bool has_own_environment; /* it is a container, or drops all variables */
    View *view;
    char *system;    /* a container's name for its operating system, or NULL */
    cpu_set_t *cpus; /* those that it keeps a program to; NULL if it leaves that alone */
} Launcher;

void launcher_free(Launcher *launcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launcher, launcher_free)

/* Looks at a process that it has started with launcher_bare_environment(). */
bool launcher_learn(Launcher *launcher, pid_t pid, GError **error);

/* These take NULL for no launcher. */
static inline const View *launcher_view(const Launcher *launcher)
{
    return launcher ? launcher->view : NULL;
}

static inline const cpu_set_t *launcher_cpus(const Launcher *launcher)
{
    return launcher ? launcher->cpus : NULL;
}

static inline bool launcher_is_container(const Launcher *launcher)
{
    return !view_shares(launcher_view(launcher), "/");
}

/* What a program's environment is built on: this process's, or the launcher's own. */
GStrv launcher_base_environment(const Launcher *launcher);
/* The variables that it sets by itself. */
GStrv launcher_changes(const Launcher *launcher);

GStrv launcher_bare_environment(const Launcher *launcher);
/* What it is started with, for a program that is to have `wanted`. */
GStrv launcher_outer_environment(const Launcher *launcher, char **wanted);
/* What that program then gets. `pid` is the process that the launcher has started. */
GStrv launcher_inner_environment(const Launcher *launcher, char **wanted, pid_t pid, GError **error);
