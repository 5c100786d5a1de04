/* The reply to `devices`. */
#pragma once

#include "schema/gpu.h"

/* `device` is a GPU's UUID, or "cpu", which has only a `model` besides. `lease` says who holds it, and
 * `obstacle` which foreign process a job would wait for. `unrestored` says how the latest command after a
 * lease failed. */
#define LISTED_DEVICE(X) X(TEXT, device) X(TEXT, lease) CARD(X) X(TEXT, obstacle) X(TEXT, unrestored)
DECLARE_RECORD(ListedDevice, listed_device, LISTED_DEVICE)

#define DEVICE_LIST(X) X(LIST, devices, listed_device) X(TEXT, no_gpus) /* why there are none */
DECLARE_RECORD(DeviceList, device_list, DEVICE_LIST)
