/* Every secret here is made up. */
#include "tests/unit/unit.h"

#include "schema/secrets/withhold.h"

static void text_with_a_secrets_shape_is_masked(void **state)
{
    static const char *const pairs[][2] = {
        { "pip -i https://me:pa@ss@example.invalid/simple",
          "pip -i https://(withheld)@example.invalid/simple" },
        { "host=db password=abc user=me", "host=db password=(withheld) user=me" },
        { "Server=x;Pwd=abc;Uid=me", "Server=x;Pwd=(withheld);Uid=me" },
        { "GET /d?rows=3&token=abc&x=1", "GET /d?rows=3&token=(withheld)&x=1" },
        { "/blob?sv=1&sig=q1w2e3r4t5%3D", "/blob?sv=1&sig=(withheld)" },
        { "-H 'Authorization: Basic bWU6cHc='", "-H 'Authorization: Basic (withheld)'" },
        { "-H \"X-Api-Key: q1w2e3r4t5\" url", "-H \"X-Api-Key: (withheld)\" url" },
        { "{\"clientSecret\": \"q1w2e3r4t5\"}", "{\"clientSecret\": \"(withheld)\"}" },
        { "tool --password 'a b' --fast", "tool --password '(withheld)' --fast" },
        { "curl -s -u me:pw url", "curl -s -u me:(withheld) url" },
        { "docker login -u me -p abc host", "docker login -u me -p (withheld) host" },
        { "sshpass -p abc ssh -p 22 host", "sshpass -p (withheld) ssh -p 22 host" },
        { "/usr/bin/mysqldump -u me -pabc db", "/usr/bin/mysqldump -u me -p(withheld) db" },
        { "machine h login me password abc", "machine h login me password (withheld)" },
        { "+ HF_TOKEN=q1w2e3r4t5 make", "+ HF_TOKEN=(withheld) make" },
        { "got ghp"
          "_madeupmadeupmadeupmadeup.",
          "got (withheld)." },
        { "-----BEGIN PRIVATE"
          " KEY-----\nbWFk\nZXVw\n-----END",
          "-----BEGIN PRIVATE"
          " KEY-----\n(withheld)\n-----END" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        assert_text(secrets_mask(NULL, pairs[i][0]), pairs[i][1]);
        assert_text(secrets_mask(NULL, pairs[i][1]), pairs[i][1]);
    }
}

static void ordinary_text_is_left_alone(void **state)
{
    static const char *const texts[] = {
        "git clone ssh://git@example.invalid/a https://example.invalid/@scope/b",
        "error: unexpected token: identifier",
        "lex[token=ident,key=uint32_t,max_tokens=4096]",
        "KeyError: 'password'",
        "PWD=/home/me OLDPWD=/tmp TOKENIZERS_PARALLELISM=false",
        "--token-file /run/secrets/hub --password --verbose",
        "curl -H \"Authorization: Bearer $token\" https://me:${pw}@example.invalid",
        "cc -c login.c -pthread && mkdir login && mkdir -p build",
        "cc -I/usr/include/mysql -pg $(pkg-config --libs mariadb) -pie; mysql -p db",
        "    token = self.lexer.next_token(state)",
        "the bearer of bad news",
        "if token == other_token_1234: pass",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_text(secrets_mask(NULL, texts[i]), texts[i]);
}

static void only_plain_settings_are_published(void **state)
{
    static const char *const settings[][2] = {
        { "CFLAGS", "-O3 -march=x86-64-v3 -I/nix/store/0c8f2k1x9wq7d3m5r4b6n8v2z1y0p3s7-zlib/include" },
        { "NVCC_FLAGS", "-gencode arch=compute_90a,code=sm_90a" },
        { "CUDA_VISIBLE_DEVICES", "GPU-3f1c9a52-7be0-41d6-8c2e-5a9d0b7e64f1" },
        { "PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True,max_split_size_mb:128" },
        { "PYTHONPATH", "${MATRIX_SOURCE}/build/lib.linux-x86_64-cpython-311" },
        { "KERNEL", "cutlass_tensorop_s16816gemm_f16_128x128_32x3_nn_align8" },
        { "KERNEL", "_ZN3cub17CUB_200500_900_NS18DeviceReduceKernelIfLi4EEEvPT_S3_" },
        { "PACKAGE", "pytorch-2.3.1-cuda120_py311hf6aebf0_300" },
        { "RELEASE", "v2.6.4-31-g9fceb02d0ae5-dirty" },
        { "TEST", "test_MillisecondTimestampArithmetic" },
        { "AXES", "T{ct}=I32 Elements{io}=2^28" },
        { "SHAPE", "4096x4096x4096x16" },
        { "MAX_TOKENS", "512" },
        { "KEY_TYPE", "int32" },
        { "CPU_PIN", "12" },
        { "pw", "3" },
        { "BYPASS", "cache" },
        { "USE_AUTH", "false" },
        { "filter", "^cub\\.bench\\.(reduce|scan2)$" },
        { "base", "9fceb02d0ae598e95dc970b74767f19372d61af8" },
        { "MODEL", "meta-llama/Llama-3.1-8B-Instruct" },
        { "INDEX", "https://example.invalid/whl/cu128" },
    };
    static const char *const others[][2] = {
        { "PGPASSWORD", "x" },
        { "DB_PASS", "123456" },
        { "SSHPASS", "word" },
        { "ROOTPW", "word" },
        { "pw", "word1234" },
        { "PIN", "123456" },
        { "GH_PAT", "word" },
        { "SOME_KEY", "word" },
        { "A", "Tr0ub4dor&3" },
        { "A", "9fceb02d0ae598e95dc970b74767f19372d61af8" },
        { "A", "3f1c9a52-7be0-41d6-8c2e-5a9d0b7e64f1" },
        { "A", "https://example.invalid/hook/k3Jd92hfLq0Zp7Xw1vB8" },
        { "A", "postgres://me:pw@db/x" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        assert_string_equal(secrets_publish(NULL, settings[i][0], settings[i][1]), settings[i][1]);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_string_equal(secrets_publish(NULL, others[i][0], others[i][1]), WITHHELD);
}

static char *draw(GRand *random, const char *alphabet, size_t size)
{
    char *text = g_new0(char, size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))];
    return text;
}

static void random_tokens_are_found_under_any_name(void **state)
{
    static const char *const alphabets[] = { "0123456789abcdef", G_CSET_a_2_z G_CSET_DIGITS,
                                             G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS,
                                             G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_",
                                             G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(alphabets); i++) {
        int published = 0, logged = 0;
        for (int draws = 0; draws < 1000; draws++) {
            g_autofree char *token = draw(random, alphabets[i], 32);
            g_autoptr(json_t) sent = json_pack("{ss s{ss}}", "spec", "", "set", "x", token);
            g_autoptr(Submission) submission = submission_from_json(sent, NULL);
            g_autoptr(Secrets) secrets = secrets_new();
            withhold_gather(secrets, submission, NULL);
            g_autofree char *masked = secrets_mask(secrets, token);
            published += streq(secrets_publish(secrets, "x", token), token);
            logged += streq(masked, token);
        }
        assert_in_range(published, 0, 10);
        assert_in_range(logged, 0, 10);
    }
}

static void a_secret_is_masked_cut_short_and_encoded(void **state)
{
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add(secrets, "made up/\"secret\"+of-some-length", SECRET_CERTAIN);
    secrets_add(secrets, "test", SECRET_CERTAIN);
    assert_text(secrets_mask(secrets, "got \"made up/\"secr...\""), "got \"(withheld)...\"");
    assert_text(secrets_mask(secrets, "?q=made%20up%2F%22secret%22%2Bof-some-length"), "?q=(withheld)");
    assert_text(secrets_mask(secrets, "made up/\\\"secret\\\"+of-some-length"), "(withheld)");
    assert_text(secrets_mask(secrets, "pytest said test"), "pytest said (withheld)");
    assert_text(secrets_mask_name(secrets, "test[x=1]"), "test[x=1]");
    for (int shift = 0; shift < 3; shift++) {
        g_autofree char *plain = g_strdup_printf("%.*s:made up/\"secret\"+of-some-length\n", shift, "me");
        g_autofree char *encoded = g_base64_encode((guchar *)plain, strlen(plain));
        g_autofree char *masked = secrets_mask(secrets, encoded);
        assert_in_range(strlen(masked), strlen(WITHHELD), strlen(WITHHELD) + 10);
    }
}

static void a_secret_is_masked_in_another_case_and_in_hexadecimal(void **state)
{
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add(secrets, "Made-Up1", SECRET_CERTAIN);
    secrets_add(secrets, "pass", SECRET_CERTAIN);
    assert_text(secrets_mask(secrets, "MADE-UP1 made-up1 PASS"), WITHHELD " " WITHHELD " PASS");
    assert_text(secrets_mask(secrets, "4d6164652d557031 4D6164652D557031"), WITHHELD " " WITHHELD);
}

static void a_weak_password_changes_no_verdict(void **state)
{
    g_autoptr(Secrets) secrets = secrets_new();
    secrets_add(secrets, "pass", SECRET_CERTAIN);
    g_autoptr(json_t) record = json_pack("{ss s[s]}", "gate", "pass", "reasons", "it said pass");
    assert_true(secrets_mask_json(secrets, record));
    assert_text(json_to_line(record), "{\"gate\":\"pass\",\"reasons\":[\"it said (withheld)\"]}");
}

static void a_variable_is_secret_by_how_it_is_used(void **state)
{
    g_autoptr(json_t) sent = json_pack("{ss s{ss ss}}", "spec",
                                       "vars: {a: first, b: , c: , d: plain}\n"
                                       "env: {API_TOKEN: '${a}', VIA: '${c}', PGPASSWORD: \"f\\x6furth\"}\n"
                                       "source: https://me:${b}@example.invalid\n"
                                       "build: 'get -H \"Authorization: Bearer $VIA\" $d' # password=fifth\n",
                                       "set", "b", "second", "c", "third");
    g_autoptr(Submission) submission = submission_from_json(sent, NULL);
    g_autoptr(Secrets) secrets = secrets_new();
    withhold_gather(secrets, submission, (char *[]){ "PIP_INDEX_URL=https://me:sixth@x", NULL });
    assert_text(secrets_mask(secrets, "first second third fourth sixth plain"),
                "(withheld) (withheld) (withheld) (withheld) (withheld) plain");
    g_autoptr(Submission) published = withhold_submission(secrets, submission);
    g_autoptr(json_t) json = submission_to_json(published);
    g_autofree char *line = json_to_line(json);
    assert_true(published->withheld);
    assert_false(g_regex_match_simple("first|second|third|urth|fifth", line, 0, 0));
    assert_non_null(strstr(line, "plain"));
}

static void a_submission_without_secrets_is_published_as_it_is(void **state)
{
    const char *commit = "9fceb02d0ae598e95dc970b74767f19372d61af8";
    g_autoptr(json_t) sent = json_pack("{ss s{ss} s{s{ss}}}", "spec", "vars: {v: }  # a comment\nenv: {N: 1}",
                                       "set", "v", commit, "pins", "a", "revision", commit);
    g_autoptr(Submission) submission = submission_from_json(sent, NULL);
    g_autoptr(Secrets) secrets = secrets_new();
    withhold_gather(secrets, submission, NULL);
    g_autoptr(Submission) published = withhold_submission(secrets, submission);
    assert_false(published->withheld);
    assert_text(secrets_mask(secrets, commit), commit);
}

static void no_text_hides_a_known_secret_or_breaks_the_search(void **state)
{
    static const char *const words[] = { "password", "--token", "=",  ":",    " ", "\"",
                                         "'",        "\\",      "$",  "${",   "}", "@",
                                         "://",      "Bearer ", "\n", "\xff", "?", "&",
                                         "a1b2c3d4", "curl",    "-u", "-",    "/", "(withheld" };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 12); count > 0; count--)
            g_string_append(text, words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))]);
        g_autoptr(Secrets) secrets = secrets_new();
        g_autoptr(json_t) sent =
            json_pack("{so s{so}}", "spec", json_text(text->str), "set", "x", json_text(text->str));
        g_autoptr(Submission) submission = submission_from_json(sent, NULL);
        withhold_gather(secrets, submission, NULL);
        submission_free(withhold_submission(secrets, submission));
        secrets_add(secrets, "zyxwvutsr", SECRET_CERTAIN);
        g_string_insert(text, g_rand_int_range(random, 0, (int)text->len + 1), "zyxwvutsr");
        assert_true(secrets_mask_bytes(secrets, text));
        assert_null(strstr(text->str, "xwv"));
    }
}

int main(void)
{
    const struct CMUnitTest secrets[] = {
        cmocka_unit_test(text_with_a_secrets_shape_is_masked),
        cmocka_unit_test(ordinary_text_is_left_alone),
        cmocka_unit_test(only_plain_settings_are_published),
        cmocka_unit_test(random_tokens_are_found_under_any_name),
        cmocka_unit_test(a_secret_is_masked_cut_short_and_encoded),
        cmocka_unit_test(a_secret_is_masked_in_another_case_and_in_hexadecimal),
        cmocka_unit_test(a_weak_password_changes_no_verdict),
        cmocka_unit_test(a_variable_is_secret_by_how_it_is_used),
        cmocka_unit_test(a_submission_without_secrets_is_published_as_it_is),
        cmocka_unit_test(no_text_hides_a_known_secret_or_breaks_the_search),
    };
    return cmocka_run_group_tests(secrets, NULL, NULL);
}
