/* This reads a spec as a plain document, so it also serves for one that is not valid. */
#include "schema/secrets/withhold.h"

#include "schema/spec/document.h"
#include "schema/util/text.h"

typedef struct {
    Secrets *secrets;
    json_t *values; /* by variable: all that it may have, since variants and a sweep's members differ */
    json_t *used;   /* the set of variables that stand where a secret would */
    char *pins;     /* as text: a commit is no secret, whatever it looks like */
} Search;

static void note_references(Search *search, const char *text)
{
    for (const char *at = text; (at = strchr(at, '$'));) {
        at += at[1] == '{' ? 2 : 1;
        g_autofree char *name = g_strndup(at, strspn(at, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"));
        if (*name && !g_strv_contains((const char *[]){ "HOME", "PATH", "USER", NULL }, name))
            json_object_set_new(search->used, name, json_true());
    }
}

static void add_secret(Search *search, const char *text)
{
    note_references(search, text);
    if (!strstr(text, "${"))
        secrets_add(search->secrets, text, SECRET_CERTAIN);
}

/* Of a URL's USER:PASSWORD, the user is a secret if it is long enough to be a token. */
static void add_credentials(Search *search, const char *credentials)
{
    g_auto(GStrv) parts = g_strsplit(credentials, ":", 2);
    if (strlen(parts[0]) >= 16 || (!parts[1] && (*parts[0] == '$' || strpbrk(parts[0], G_CSET_DIGITS))))
        add_secret(search, parts[0]);
    if (parts[1] && *parts[1] == '$')
        note_references(search, parts[1]);
    else if (parts[1])
        add_secret(search, parts[1]);
}

static void search_text(Search *search, const char *text)
{
    g_autoptr(GArray) spans = shapes_find(text, strlen(text));
    for (guint i = 0; i < spans->len; i++) {
        const Span *span = &g_array_index(spans, Span, i);
        g_autofree char *found = g_strndup(text + span->start, span->size);
        if (text[span->start + span->size] == '@')
            add_credentials(search, found);
        else if (span->is_reference)
            note_references(search, found);
        else
            add_secret(search, found);
    }
}

static void search_random(Search *search, const char *name, const char *text)
{
    g_autoptr(GArray) spans = shapes_find_random(name, text);
    for (guint i = 0; i < spans->len; i++) {
        const Span *span = &g_array_index(spans, Span, i);
        g_autofree char *found = g_strndup(text + span->start, span->size);
        if (!strstr(search->pins, found))
            secrets_add(search->secrets, found, SECRET_SUSPECTED);
    }
}

static void search_variable(Search *search, const char *name, const char *value)
{
    if (!value)
        return;
    json_array_append_new(json_ensure_array(search->values, name), json_text(value));
    if (shapes_is_secret(name, value))
        add_secret(search, value);
    search_text(search, value);
    search_random(search, name, value);
}

typedef enum { PLACE_OTHER, PLACE_COMMAND, PLACE_VARIABLES } Place;

static Place place_within(const char *key, const Node *node, Place outer)
{
    static const char *const variables[] = { "vars", "env", "sweep", NULL };
    static const char *const commands[] = {
        "build", "check", "command", "harness", "notify", "source", NULL
    };
    if (outer == PLACE_VARIABLES || (node->kind == NODE_MAP && g_strv_contains(variables, key)))
        return PLACE_VARIABLES;
    return g_strv_contains(commands, key) ? PLACE_COMMAND : outer;
}

static void search_node(Search *search, const Node *node, const char *key, Place place)
{
    if (node_is_null(node))
        return;
    if (node->kind != NODE_SCALAR) {
        EACH(const Node, item, node->items) {
            const char *name = node->keys ? ((const Node *)node->keys->pdata[item_index])->text : key;
            search_node(search, item, name, place_within(name, item, place));
        }
    } else if (place == PLACE_VARIABLES) {
        search_variable(search, key, node->text);
    } else {
        search_text(search, node->text);
        if (place == PLACE_COMMAND)
            search_random(search, NULL, node->text);
    }
}

/* A value may name further variables, which join the end of `used`. */
static void add_used_variables(Search *search)
{
    for (size_t done = 0; done < json_object_size(search->used); done++) {
        g_autofree const char **names = json_keys(search->used);
        const json_t *values = json_object_get(search->values, names[done]);
        for (size_t i = 0; i < json_array_size(values); i++)
            if (*json_text_at(values, i) != '/')
                add_secret(search, json_text_at(values, i));
    }
}

static void search_variables(Search *search, const GPtrArray *variables)
{
    EACH(const Pair, variable, variables)
        search_variable(search, variable->name, variable->text);
}

void withhold_gather(Secrets *secrets, const Submission *submission, char **environment)
{
    g_autoptr(Submission) none = submission_new();
    if (!submission)
        submission = none;
    g_autoptr(json_t) values = json_object();
    g_autoptr(json_t) used = json_object();
    g_autoptr(json_t) pinned = json_pack("[oo]", records_to_json(pin_type(), submission->pins),
                                         records_to_json(sweep_member_type(), submission->members));
    g_autofree char *pins = json_to_line(pinned);
    Search search = { secrets, values, used, pins };
    const char *text = submission->spec ? submission->spec : "";
    g_autoptr(Document) document = document_parse("spec", text, NULL);
    if (document)
        search_node(&search, document_root(document), "", PLACE_OTHER);
    else
        search_text(&search, text);
    search_variables(&search, submission->set);
    search_variables(&search, submission->point);
    EACH(const AxisOverride, axis, submission->axes)
        EACH(const char, value, axis->values)
            search_text(&search, value);
    if (submission->environment)
        search_variables(&search, submission->environment);
    for (char **pair = environment; pair && *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        search_variable(&search, parts[0], parts[1]);
    }
    add_used_variables(&search);
}

/* Sets `*changed` if the result differs from the node. */
static json_t *withhold_node(const Secrets *secrets, const Node *node, const char *key, Place place,
                             bool *changed)
{
    if (node_is_null(node))
        return json_null();
    if (node->kind == NODE_SCALAR) {
        bool is_reference = g_regex_match_simple("^\\$\\{\\w+\\}$", node->text, 0, 0);
        g_autofree char *text = place == PLACE_VARIABLES && !is_reference
                                    ? g_strdup(secrets_publish(secrets, key, node->text))
                                    : secrets_mask(secrets, node->text);
        *changed = *changed || !streq(text, node->text);
        return json_text(text);
    }
    json_t *result = node->keys ? json_object() : json_array();
    EACH(const Node, item, node->items) {
        const char *name = node->keys ? ((const Node *)node->keys->pdata[item_index])->text : key;
        json_t *value = withhold_node(secrets, item, name, place_within(name, item, place), changed);
        if (node->keys)
            json_object_set_new(result, name, value);
        else
            json_array_append_new(result, value);
    }
    return result;
}

/* YAML can spell a value in many ways, so a spec with a secret is written anew, as JSON. */
static char *withhold_spec(const Secrets *secrets, const char *text)
{
    g_autoptr(Document) document = document_parse("spec", text, NULL);
    char *masked = secrets_mask(secrets, text);
    if (!document)
        return masked;
    bool changed = !streq(masked, text);
    g_autoptr(json_t) tree = withhold_node(secrets, document_root(document), "", PLACE_OTHER, &changed);
    if (!changed)
        return masked;
    g_free(masked);
    return json_to_line(tree);
}

static void withhold_variables(const Secrets *secrets, GPtrArray *variables, const char *pins)
{
    EACH(Pair, variable, variables)
        if (!(text_is_object_name(variable->text) && strstr(pins, variable->text)))
            set_text(&variable->text, secrets_publish(secrets, variable->name, variable->text));
}

static void withhold_names(const Secrets *secrets, json_t *value)
{
    g_autoptr(json_t) named = json_pack("{sO*}", "axes", value);
    secrets_mask_json(secrets, named);
}

Submission *withhold_submission(const Secrets *secrets, const Submission *submission)
{
    g_autoptr(Submission) copy = submission_copy(submission);
    g_autoptr(json_t) pinned = records_to_json(pin_type(), submission->pins);
    g_autofree char *pins = json_to_line(pinned);
    g_free(copy->spec);
    copy->spec = withhold_spec(secrets, submission->spec);
    g_clear_pointer(&copy->environment, g_ptr_array_unref);
    withhold_variables(secrets, copy->set, pins);
    withhold_variables(secrets, copy->point, pins);
    EACH(SweepMember, member, copy->members)
        withhold_variables(secrets, member->point, pins);

    /* Whatever else it holds is masked as JSON, so that a new member is covered too. */
    g_autoptr(json_t) whole = submission_to_json(submission);
    g_autoptr(json_t) masked = submission_to_json(copy);
    const char *key;
    json_t *value;
    json_object_foreach(masked, key, value)
        if (!streq(key, "spec"))
            withhold_names(secrets, value);
    Submission *published = submission_from_json(masked, NULL);
    published->withheld = published->withheld || !json_equal(masked, whole);
    return published;
}

char *withhold_spec_digest(const Submission *submission)
{
    g_autoptr(Secrets) secrets = secrets_new();
    withhold_gather(secrets, submission, NULL);
    g_autofree char *spec = withhold_spec(secrets, submission->spec);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, spec, -1);
}

/* A word that merely looks random stays: it may be all that tells two workloads apart. */
char *withhold_workload_digest(const char *workload, json_t *file_hashes)
{
    g_autofree char *masked = secrets_mask(NULL, workload);
    g_autoptr(json_t) identity = json_pack("{sO ss}", "files", file_hashes, "workload", masked);
    g_autofree char *text = json_dumps(identity, JSON_COMPACT | JSON_SORT_KEYS);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}
