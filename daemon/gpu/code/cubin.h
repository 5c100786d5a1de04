#pragma once

#include "daemon/gpu/code/module.h"

Module *cubin_read(GBytes *image, GStringChunk *names, GError **error);
