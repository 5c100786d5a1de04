/* Tells matrix-run where a native workload crashed. */
#pragma once

/* Call it before the workload is loaded, which may then put handlers of its own in place. */
void crash_catch(void);
