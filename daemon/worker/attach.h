/* Under `matrixctl debug`, the user's tool starts a worker: in the user's folder, and perhaps many times. So
 * the worker connects its own channel, and then moves to the folder that the workload starts in. */
#pragma once

/* Names a folder that has the socket, and a link to where the workload starts. */
#define ATTACH_VARIABLE "MATRIX_DEBUG_FOLDER"
#define ATTACH_SOCKET "channel"
#define ATTACH_START "start"
