/* A set of secrets, and masking them. Masking also hides whatever has a secret's shape, and takes NULL for an
 * empty set. */
#pragma once

#include "schema/secrets/shapes.h"
#include "schema/util/json.h"

typedef struct Secrets Secrets;

typedef enum {
    SECRET_SUSPECTED = 1, /* it merely looks random */
    SECRET_CERTAIN,
} Certainty;

Secrets *secrets_new(void);
void secrets_free(Secrets *secrets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secrets, secrets_free)

/* Also adds its forms in URLs, JSON and base64. One of under 4 bytes cannot be told from other text. */
void secrets_add(Secrets *secrets, const char *secret, Certainty certainty);
/* An object with each secret's Certainty, for keeping them. Borrowed. */
const json_t *secrets_list(const Secrets *secrets);
void secrets_add_list(Secrets *secrets, const json_t *list);

/* Returns whether it changed `bytes`. */
bool secrets_mask_bytes(const Secrets *secrets, GString *bytes);
/* NULL for NULL. */
char *secrets_mask(const Secrets *secrets, const char *text);
/* For the name of a job, a case or a ref. History is kept by names, so only what is certainly a secret goes.
 */
char *secrets_mask_name(const Secrets *secrets, const char *name);
/* A variable's value if it is plainly a setting, and otherwise WITHHELD. */
const char *secrets_publish(const Secrets *secrets, const char *name, const char *value);
/* Masks the strings of a record or a report in place, each as its key calls for. Returns whether any changed.
 */
bool secrets_mask_json(const Secrets *secrets, json_t *value);
