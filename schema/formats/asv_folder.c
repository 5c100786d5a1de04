#include "schema/formats/asv_folder.h"

#include "schema/formats/decode.h"
#include "schema/formats/load.h"

void asv_folder_clear(AsvFolder *folder)
{
    g_free(folder->path);
    json_decref(folder->benchmarks);
    json_decref(folder->machine);
    g_free(folder->project);
    g_clear_error(&folder->problem);
    *folder = (AsvFolder){ 0 };
}

/* NULL without an error if there is no such file. */
static GString *load_nearby(const char *path, GError **error)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? load_text(path, error) : NULL;
}

static json_t *load_json(const AsvFolder *folder, const char *name, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(name, folder->path);
    g_autoptr(GString) text = load_nearby(path, error);
    return text ? decode_json(path, 1, text->str, text->len, error) : NULL;
}

/* The file has comments, which no JSON parser takes. So those, and all other strings, are stepped over. */
static char *load_project(const AsvFolder *folder, const char *name)
{
    g_autofree char *path = g_canonicalize_filename(name, folder->path);
    g_autoptr(GString) text = load_nearby(path, NULL);
    if (!text)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    g_autoptr(GRegex) token = g_regex_new("\"project\"\\s*:\\s*\"([^\"\\\\\\n]+)\""
                                          "|//[^\\n]*|/\\*.*?(?:\\*/|$)|\"(?:[^\"\\\\]|\\\\.)*+\"?",
                                          G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(token, valid, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        if (g_match_info_get_match_count(match) > 1)
            return g_match_info_fetch(match, 1);
    return NULL;
}

bool asv_folder_enter(AsvFolder *folder, const char *file, GError **error)
{
    static const char *const configurations[] = { "../../asv.conf.json", "../../asv.conf.jsonc",
                                                  "../../../asv.conf.json", "../../../asv.conf.jsonc" };
    g_autofree char *absolute = g_canonicalize_filename(file, NULL);
    g_autofree char *path = g_path_get_dirname(absolute);
    if (!streq(path, folder->path)) {
        asv_folder_clear(folder);
        folder->path = g_steal_pointer(&path);
        folder->benchmarks = load_json(folder, "../benchmarks.json", &folder->problem);
        folder->machine = load_json(folder, "machine.json", NULL);
        for (size_t i = 0; !folder->project && i < G_N_ELEMENTS(configurations); i++)
            folder->project = load_project(folder, configurations[i]);
    }
    return !folder->problem || fail(error, ERROR_INPUT, "%s", folder->problem->message);
}

int64_t asv_folder_peek_date(const char *path)
{
    static const char key[] = "\"date\":";
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *machine = g_build_filename(folder, "machine.json", NULL);
    g_autoptr(GString) text = g_file_test(machine, G_FILE_TEST_EXISTS) ? load_nearby(path, NULL) : NULL;
    const char *member = text ? strstr(text->str, key) : NULL;
    return member ? g_ascii_strtoll(member + strlen(key), NULL, 10) : 0;
}

bool asv_folder_is_aside(const char *path)
{
    static const char *const folders[] = { "/html/", "/env/" };
    if (g_str_has_suffix(path, "/asv.conf.json"))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        for (const char *at = strstr(path, folders[i]); at; at = strstr(at + 1, folders[i])) {
            g_autofree char *list = g_strdup_printf("%.*s/results/benchmarks.json", (int)(at - path), path);
            if (g_file_test(list, G_FILE_TEST_EXISTS))
                return true;
        }
    return false;
}
