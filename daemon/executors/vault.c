#include "daemon/executors/vault.h"

#include "schema/util/fs.h"

GStrv vault_environment(const Config *config, const Submission *submission)
{
    GStrv env = g_new0(char *, 1);
    if (submission && submission->environment) {
        EACH(const Pair, variable, submission->environment)
            env = g_environ_setenv(env, variable->name, variable->text, true);
        return env;
    }
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (config_is_inherited(config, *name))
            env = g_environ_setenv(env, *name, g_getenv(*name), true);
    return env;
}

Secrets *vault_gather(const Config *config, const Submission *submission)
{
    Secrets *secrets = secrets_new();
    g_auto(GStrv) env = vault_environment(config, submission);
    withhold_gather(secrets, submission, env);
    return secrets;
}

static bool keep(const char *dir, const char *name, const json_t *value, GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autofree char *line = json_to_line(value);
    return fs_write_private(path, line, strlen(line), error);
}

bool vault_seal(const char *dir, const Submission *submission, GError **error)
{
    g_autoptr(json_t) json = submission_to_json(submission);
    return keep(dir, VAULT_SUBMISSION, json, error);
}

Submission *vault_open(const char *dir, const Submission *published, GError **error)
{
    if (!published->withheld)
        return submission_copy(published);
    g_autofree char *path = g_build_filename(dir, VAULT_SUBMISSION, NULL);
    if (access(path, F_OK) < 0)
        return fail_null(error, ERROR_INPUT,
                         "the spec's secrets were in %s, which is gone, and no backup has them: submit the "
                         "spec again",
                         path);
    g_autoptr(json_t) json = json_read_file(path, error);
    return submission_from_json(json, error);
}

static json_t *read_list(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, VAULT_SECRETS, NULL);
    json_t *list = json_read_file(path, NULL);
    return list ? list : json_object();
}

bool vault_remember(const char *dir, const Secrets *secrets, GError **error)
{
    g_autoptr(json_t) before = read_list(dir);
    g_autoptr(json_t) after = json_copy(before);
    json_object_update(after, (json_t *)secrets_list(secrets));
    return json_equal(before, after) || keep(dir, VAULT_SECRETS, after, error);
}

Secrets *vault_recall(const char *dir)
{
    Secrets *secrets = secrets_new();
    g_autoptr(json_t) list = read_list(dir);
    secrets_add_list(secrets, list);
    return secrets;
}
