#pragma once

#include "daemon/gpu/code/module.h"

/* PTX has no figures, since the driver compiles it. With `listed`, each function gets its `listing`. */
Module *ptx_read(GBytes *image, GStringChunk *names, bool listed, GError **error);
