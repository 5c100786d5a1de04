#include "schema/util/forge.h"

#include "schema/util/text.h"

#define HOST "(?<host>[a-z0-9][a-z0-9.-]*)"
#define NAME "\\.?\\w[\\w.-]*?"
#define PATH "(?<path>" NAME "(/" NAME ")+?)(/?\\.git)?/*"

/* NULL unless all of the text matches. */
static GMatchInfo *parse(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_steal_pointer(&match) : NULL;
}

static char *lower_part(const GMatchInfo *match, const char *name)
{
    g_autofree char *part = g_match_info_fetch_named(match, name);
    return g_ascii_strdown(part ? part : "", -1);
}

static char *from_web(const GMatchInfo *match)
{
    g_autofree char *scheme = lower_part(match, "scheme");
    g_autofree char *host = lower_part(match, "host");
    g_autofree char *port = lower_part(match, "port");
    g_autofree char *path = g_match_info_fetch_named(match, "path");
    return g_strdup_printf("%s://%s%s/%s", scheme, host, port, path);
}

/* The large forges have other names for ssh, and people add a suffix to choose among their keys. */
static const char *web_host(const char *host)
{
    static const char *const known[] = { "github.com", "gitlab.com", "bitbucket.org", "codeberg.org" };
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        g_autofree char *name = g_regex_escape_string(known[i], -1);
        g_autofree char *pattern = g_strdup_printf("^((alt)?ssh\\.)?%s(-[^.]*)?$", name);
        if (text_has_pattern(pattern, host))
            return known[i];
    }
    return host;
}

/* Any host may serve a folder over ssh. A forge is told by its name, or by the account that all its users
 * share. */
static char *from_ssh(const GMatchInfo *match)
{
    g_autofree char *user = lower_part(match, "user");
    g_autofree char *host = lower_part(match, "host");
    g_autofree char *path = g_match_info_fetch_named(match, "path");
    bool is_named = text_has_pattern("github|gitlab|bitbucket|codeberg|gitea|forgejo", host);
    bool is_shared = text_has_pattern("^(git|gitlab|gitea|forgejo)$", user);
    bool is_folder = text_has_pattern("^(home|srv|var|opt|mnt|tmp|usr|data|Users)/", path);
    if (!strchr(host, '.') || !(is_named || (is_shared && !is_folder)))
        return NULL;
    return g_strdup_printf("https://%s/%s", web_host(host), path);
}

char *forge_from_remote(const char *remote)
{
    enum { LONGEST = 2000 };
    if (!remote || strlen(remote) > LONGEST)
        return NULL;
    g_autoptr(GMatchInfo) web =
        parse("^(?<scheme>https?)://([^/]*@)?" HOST "(?<port>:\\d+)?/" PATH "([?#][^@]*)?$", remote);
    if (web)
        return from_web(web);
    g_autoptr(GMatchInfo) ssh = parse(
        "^(ssh|git|git\\+ssh|ssh\\+git)://((?<user>[^/:]*)(:[^/]*)?@)?" HOST "(:\\d+)?/" PATH "$", remote);
    if (!ssh)
        ssh = parse("^((?<user>[^/:@]*)@)?" HOST ":/?" PATH "$", remote);
    return ssh ? from_ssh(ssh) : NULL;
}

typedef enum { FORGE_GITHUB, FORGE_GITLAB, FORGE_BITBUCKET } ForgeKind;

/* Gitea and Forgejo have GitHub's addresses, and only GitLab has groups within groups. */
static ForgeKind kind_of(const char *forge)
{
    if (text_has_pattern("^https?://(www\\.)?bitbucket\\.org/", forge))
        return FORGE_BITBUCKET;
    if (text_has_pattern("^https?://[^/]*(github|codeberg|gitea|forgejo)", forge))
        return FORGE_GITHUB;
    return text_has_pattern("^https?://([^/]*gitlab|[^/]*(/[^/]+){3})", forge) ? FORGE_GITLAB : FORGE_GITHUB;
}

char *forge_commit_url(const char *forge, const char *revision)
{
    static const char *const routes[] = {
        [FORGE_GITHUB] = "/commit/", [FORGE_GITLAB] = "/-/commit/", [FORGE_BITBUCKET] = "/commits/"
    };
    if (!forge || !text_is_object_name(revision))
        return NULL;
    return g_strconcat(forge, routes[kind_of(forge)], revision, NULL);
}

char *forge_compare_url(const char *forge, const char *from, const char *to)
{
    if (!forge || !text_is_object_name(from) || !text_is_object_name(to))
        return NULL;
    ForgeKind kind = kind_of(forge);
    if (kind == FORGE_BITBUCKET)
        return g_strconcat(forge, "/branches/compare/", to, "%0D", from, NULL);
    return g_strconcat(forge, kind == FORGE_GITLAB ? "/-/compare/" : "/compare/", from, "...", to, NULL);
}
