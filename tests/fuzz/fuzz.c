/* Usage: fuzz TARGET ITERATIONS SEED [SAMPLE_FILE...]
 *
 * Feeds one of the parsers mutations of its samples. A crash or a sanitizer's report is a finding, and so is
 * a refusal without a message. The input that was being tried is left in fuzz-input. */
#include <fcntl.h>
#include <signal.h>

#include "tests/fuzz/targets.h"

static GString *current;

static void save_input(int number)
{
    int fd = open("fuzz-input", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (fd >= 0 && write(fd, current->str, current->len) < 0)
        unlink("fuzz-input");
    signal(number, SIG_DFL);
    raise(number);
}

static size_t pick(GRand *random, size_t count)
{
    return count ? (size_t)g_rand_int_range(random, 0, (int)count) : 0;
}

/* Swapping one token for another keeps the syntax, and so gets past the first layer. */
static void replace_token(GRand *random, GString *text, size_t at)
{
    static const char *const tokens[] = { "null",
                                          "true",
                                          "-1",
                                          "0",
                                          "1e999",
                                          "NaN",
                                          "99999999999999999999",
                                          "9223372036854775807",
                                          "[]",
                                          "{}",
                                          "[[1]]",
                                          "{\"a\": {}}",
                                          "\"\"",
                                          "\"\\u0000\"",
                                          "\"../..\"",
                                          "\"*\"",
                                          "\"é\"",
                                          "\"${x}\"",
                                          "\"@last\"",
                                          "&a [1]",
                                          "*a",
                                          "0.5",
                                          "*/7",
                                          "1-31" };
    at += strcspn(text->str + at, ":, ");
    at += strspn(text->str + at, ":, ");
    const char *start = text->str + at, *quote = *start == '"' ? strchr(start + 1, '"') : NULL;
    size_t length = quote ? (size_t)(quote - start) + 1 : strcspn(start, ",]} \n");
    for (int depth = 0, i = 0; *start && strchr("[{", *start) && start[i] && (depth || !i); i++) {
        depth += (start[i] == '[' || start[i] == '{') - (start[i] == ']' || start[i] == '}');
        length = (size_t)i + 1;
    }
    g_string_erase(text, (gssize)at, (gssize)length);
    g_string_insert(text, (gssize)at, tokens[pick(random, G_N_ELEMENTS(tokens))]);
}

static void mutate(GRand *random, GString *text, const GString *other)
{
    size_t at = pick(random, text->len), length = pick(random, MIN(text->len - at, 40)),
           from = pick(random, other->len);
    switch (pick(random, 10)) {
    case 0:
        g_string_insert_c(text, (gssize)at, (char)pick(random, 256));
        break;
    case 1:
        g_string_erase(text, (gssize)at, (gssize)length);
        break;
    case 2:
        g_string_insert_len(text, (gssize)at, other->str + from,
                            (gssize)pick(random, MIN(other->len - from, 200)));
        break;
    case 3:
        g_string_truncate(text, at);
        break;
    default:
        replace_token(random, text, at);
    }
}

/* Small numbers make other indexes and sizes, which get further than random bytes do. */
static void overwrite(GRand *random, GString *bytes)
{
    for (size_t count = 1 + pick(random, 8); bytes->len && count > 0; count--)
        bytes->str[pick(random, bytes->len)] = (char)pick(random, pick(random, 2) ? 256 : 8);
    if (pick(random, 50) == 0)
        g_string_truncate(bytes, pick(random, bytes->len));
}

static void free_string(void *text)
{
    g_string_free(text, true);
}

int main(int argc, char **argv)
{
    const Target *target = targets;
    while (argc > 3 && target->name && !streq(target->name, argv[1]))
        target++;
    if (argc < 4 || !target->name) {
        fputs("usage: fuzz spec|cron|journal|formats|reply|protocol|archive|cubin|ptx|sass ITERATIONS SEED "
              "[SAMPLE_FILE...]\n",
              stderr);
        return 2;
    }
    g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func(free_string);
    for (const char *const *sample = target->samples; *sample; sample++)
        g_ptr_array_add(samples, g_string_new(*sample));
    for (int i = 4; i < argc; i++) {
        g_autofree char *text = NULL;
        size_t size = 0;
        g_file_get_contents(argv[i], &text, &size, NULL);
        g_ptr_array_add(samples, g_string_new_len(text, (gssize)size));
    }
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)g_ascii_strtoull(argv[3], NULL, 10));
    g_autoptr(GString) text = current = g_string_new(NULL);
    signal(SIGABRT, save_input);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    int64_t iterations = g_ascii_strtoll(argv[2], NULL, 10), accepted = 0;
    for (int64_t i = 0; i < iterations; i++) {
        const GString *sample = samples->pdata[pick(random, samples->len)];
        g_string_append_len(g_string_truncate(text, 0), sample->str, (gssize)sample->len);
        if (target->is_binary)
            overwrite(random, text);
        for (size_t changes = target->is_binary ? 0 : 1 + pick(random, 3); changes > 0; changes--)
            mutate(random, text, samples->pdata[pick(random, samples->len)]);
        g_autoptr(GError) error = NULL;
        if (target->feed(text, &error))
            accepted++;
        else
            g_assert(error && *error->message);
    }
    printf("%s: %" G_GINT64_FORMAT " inputs, %" G_GINT64_FORMAT " accepted\n", target->name, iterations,
           accepted);
    /* If all or none are accepted, the mutations are not reaching the parser's decisions. */
    return accepted == 0 || accepted == iterations;
}
