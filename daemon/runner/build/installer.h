/* The program in install/, which `ab --install` has each variant's build run. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Its files' text, by name. */
json_t *installer_sources(void);
/* Puts it into the variant's cache entry. */
bool installer_place(const PlacedVariant *placed, GError **error);
