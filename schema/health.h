/* The reply to `metrics`, in the terms of Prometheus's data model. docs/monitoring.md lists the families. */
#pragma once

#include "schema/record.h"

typedef enum { FAMILY_GAUGE, FAMILY_COUNTER } FamilyType;
static const char *const family_type_names[] = { "gauge", "counter", NULL };

#define HEALTH_SAMPLE(X) X(PAIRS, labels) X(NUMBER, value, .required = true)
DECLARE_RECORD(HealthSample, health_sample, HEALTH_SAMPLE)

#define HEALTH_FAMILY(X)                                                                                     \
    X(TEXT, name, .required = true)                                                                          \
    X(WORD, type, FamilyType, family_type_names, FAMILY_GAUGE)                                               \
    X(TEXT, help, .required = true)                                                                          \
    X(LIST, samples, health_sample)
DECLARE_RECORD(HealthFamily, health_family, HEALTH_FAMILY)

#define HEALTH(X) X(LIST, families, health_family, .key = "metrics")
DECLARE_RECORD(Health, health, HEALTH)
