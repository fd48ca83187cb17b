// How a file that holds a plan is known, also in a process's list of mappings.
#ifndef TARE_BASE_PLAN_NAME_H
#define TARE_BASE_PLAN_NAME_H

#define PLAN_FILE_SUFFIX ".tare-plan"

#endif
