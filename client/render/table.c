#include "client/render/table.h"

#include "schema/util/lists.h"
#include "schema/util/text.h"

enum { REMARK_INDENT = 4, ALIGNED_WIDTH = 56, LINE_WIDTH = 120 };

typedef struct {
    char *amount, *subject; /* of a finding; otherwise NULL */
    GPtrArray *phrases;
} Remark;

typedef struct {
    char *text;
    Tone tone;
    GPtrArray *remarks; /* on the last cell of a row */
} Cell;

typedef struct {
    bool right, code;
    size_t width;
} Layout;

struct Table {
    GArray *columns;
    GArray *cells; /* the titles first */
    bool has_remarks;
};

static void clear_cell(void *data)
{
    Cell *cell = data;
    g_free(cell->text);
    g_clear_pointer(&cell->remarks, g_ptr_array_unref);
}

Table *table_new(void)
{
    Table *table = g_new0(Table, 1);
    table->columns = g_array_new(false, false, sizeof(Layout));
    table->cells = g_array_new(false, false, sizeof(Cell));
    g_array_set_clear_func(table->cells, clear_cell);
    return table;
}

void table_free(Table *table)
{
    if (!table)
        return;
    g_array_unref(table->columns);
    g_array_unref(table->cells);
    g_free(table);
}

static size_t display_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += g_unichar_iswide(g_utf8_get_char(text)) ? 2 : !g_unichar_iszerowidth(g_utf8_get_char(text));
    return width;
}

static Layout *layout_of(const Table *table, guint cell)
{
    return &g_array_index(table->columns, Layout, cell % table->columns->len);
}

void table_add_cell(Table *table, char *text, Tone tone)
{
    Cell cell = { text_printable(text ? text : "-", false), text ? tone : TONE_FAINT, NULL };
    Layout *layout = layout_of(table, table->cells->len);
    layout->width = MAX(layout->width, display_width(cell.text));
    g_array_append_val(table->cells, cell);
    g_free(text);
}

void table_add_column(Table *table, const char *title, bool right, bool code)
{
    Layout layout = { right, code, 0 };
    g_array_append_val(table->columns, layout);
    table_add_cell(table, g_strdup(title), TONE_STRONG);
}

static void free_remark(void *data)
{
    Remark *remark = data;
    g_free(remark->amount);
    g_free(remark->subject);
    g_ptr_array_unref(remark->phrases);
    g_free(remark);
}

static void add_remark(Table *table, Remark remark)
{
    Cell *last = &g_array_index(table->cells, Cell, table->cells->len - 1);
    if (!last->remarks)
        last->remarks = g_ptr_array_new_with_free_func(free_remark);
    g_ptr_array_add(last->remarks, g_memdup2(&remark, sizeof remark));
    table->has_remarks = true;
}

void table_add_remark(Table *table, const char *text)
{
    GPtrArray *phrases = texts_new();
    texts_add(phrases, text);
    add_remark(table, (Remark){ .phrases = phrases });
}

void table_add_finding(Table *table, const char *amount, const char *subject, const GPtrArray *phrases)
{
    Remark finding = { text_printable(amount, false), text_printable(subject, false), texts_new() };
    EACH(const char, phrase, phrases)
        g_ptr_array_add(finding.phrases, text_printable(phrase, false));
    add_remark(table, finding);
}

void print_toned(FILE *out, const char *text, Tone tone)
{
    static const char *const codes[] = {
        [TONE_BAD] = "31", [TONE_DOUBT] = "33", [TONE_GOOD] = "32", [TONE_FAINT] = "2", [TONE_STRONG] = "1"
    };
    g_autofree char *safe = text_printable(text, false);
    if (tone != TONE_PLAIN && !g_getenv("NO_COLOR") && !streq(g_getenv("TERM"), "dumb") &&
        isatty(fileno(out)))
        fprintf(out, "\033[%sm%s\033[0m", codes[tone], safe);
    else
        fputs(safe, out);
}

/* A phrase that would make the line too long starts another. */
static void print_finding(FILE *out, const Remark *finding, size_t amounts, size_t subjects)
{
    size_t margin = REMARK_INDENT + amounts + 2, column = margin + display_width(finding->subject);
    fprintf(out, "%*s%s  %s", (int)(amounts - display_width(finding->amount)), "", finding->amount,
            finding->subject);
    size_t start = MAX(margin + subjects, column) + 2;
    EACH(const char, phrase, finding->phrases) {
        g_autofree char *text =
            g_strconcat(phrase, phrase_index + 1 < finding->phrases->len ? "," : "", NULL);
        if (start + display_width(text) > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
            start = margin + 2;
        }
        fprintf(out, "%*s", (int)(start - column), "");
        print_toned(out, text, TONE_FAINT);
        column = start + display_width(text);
        start = column + 1;
    }
}

static void print_remarks(FILE *out, const GPtrArray *remarks)
{
    size_t amounts = 0, subjects = 0;
    EACH(const Remark, remark, remarks) {
        if (!remark->subject)
            continue;
        amounts = MAX(amounts, display_width(remark->amount));
        if (display_width(remark->subject) <= ALIGNED_WIDTH)
            subjects = MAX(subjects, display_width(remark->subject));
    }
    EACH(const Remark, remark, remarks) {
        fprintf(out, "%*s", REMARK_INDENT, "");
        if (remark->subject)
            print_finding(out, remark, amounts, subjects);
        else
            print_toned(out, remark->phrases->pdata[0], TONE_FAINT);
        fputc('\n', out);
    }
}

static void print_aligned(const Table *table, FILE *out)
{
    for (guint i = 0; i < table->cells->len; i++) {
        const Cell *cell = &g_array_index(table->cells, Cell, i);
        const Layout *layout = layout_of(table, i);
        int padding = (int)(layout->width - display_width(cell->text));
        bool last = (i + 1) % table->columns->len == 0;
        fprintf(out, "%*s", layout->right ? padding : 0, "");
        print_toned(out, cell->text, cell->tone);
        fprintf(out, "%*s%s", layout->right || last ? 0 : padding, "", last ? "\n" : "  ");
        if (cell->remarks)
            print_remarks(out, cell->remarks);
    }
}

/* Whether a forge would find an address in it, or a reference to an issue or the like. */
static bool has_link(const char *word, size_t length)
{
    for (const char *c = word; c < word + length; c++)
        if ((strchr("#!%&$", *c) && g_ascii_isdigit(c[1])) || g_str_has_prefix(c, "://") ||
            g_ascii_strncasecmp(c, "www.", 4) == 0 ||
            (g_ascii_strncasecmp(c, "GH-", 3) == 0 && g_ascii_isdigit(c[3])))
            return true;
    return false;
}

static void print_escaped(FILE *out, const char *text, const char *c)
{
    static const char *const entities[128] = {
        ['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['@'] = "@&#8203;"
    };
    /* An underscore inside a word is not emphasis, and brackets are a link only before a parenthesis. */
    bool inert = (*c == '_' && c > text && g_ascii_isalnum(c[-1]) && g_ascii_isalnum(c[1])) ||
                 (*c == ']' && c[1] != '(');
    if (strchr("<>&@", *c))
        fputs(entities[(guchar)*c], out);
    else
        fprintf(out, "%s%c", strchr("\\`*_]|~$#", *c) && !inert ? "\\" : "", *c);
}

/* A forge looks for links once Markdown's escapes are gone, but not in code, which can still be copied. */
void print_markdown(FILE *out, const char *text)
{
    g_autofree char *safe = text_printable(text, false);
    for (const char *word = safe; *word;) {
        size_t length = MAX(strcspn(word, " `\\|<>@]"), 1);
        if (has_link(word, length))
            fprintf(out, "`%.*s`", (int)length, word);
        else
            for (size_t i = 0; i < length; i++)
                print_escaped(out, safe, word + i);
        word += length;
    }
}

static size_t longest_backtick_run(const char *text)
{
    size_t longest = 0;
    for (; (text = strchr(text, '`')); text += strspn(text, "`"))
        longest = MAX(longest, strspn(text, "`"));
    return longest;
}

static void print_markdown_cell(FILE *out, const Cell *cell, bool code)
{
    /* In code, a backslash before a pipe cannot be told from the pipe's escape. */
    if (code && !strpbrk(cell->text, "`\\<") && cell->tone == TONE_PLAIN && *cell->text) {
        g_autoptr(GString) text = g_string_new(cell->text);
        g_string_replace(text, "|", "\\|", 0);
        fprintf(out, "`%s`", text->str);
        return;
    }
    fputs(cell->tone == TONE_BAD ? "**" : "", out);
    print_markdown(out, cell->text);
    fputs(cell->tone == TONE_BAD ? "**" : "", out);
}

static void print_markdown_remark(FILE *out, const Remark *remark)
{
    if (remark->subject) {
        print_markdown(out, remark->amount);
        fputc(' ', out);
        print_markdown_cell(out, &(Cell){ remark->subject, TONE_PLAIN, NULL }, true);
        fputs(remark->phrases->len ? ": " : "", out);
    }
    g_autofree char *text = texts_join(remark->phrases, ", ");
    print_markdown(out, text);
}

static void print_markdown_rule(const Table *table, FILE *out)
{
    for (guint column = 0; column < table->columns->len; column++)
        fputs(layout_of(table, column)->right ? "|--:" : "|---", out);
    fputs(table->has_remarks ? "|---|\n" : "|\n", out);
}

static void print_as_markdown(const Table *table, FILE *out)
{
    guint columns = table->columns->len;
    for (guint i = 0; i < table->cells->len; i++) {
        const Cell *cell = &g_array_index(table->cells, Cell, i);
        fputs(i % columns ? " | " : "| ", out);
        print_markdown_cell(out, cell, layout_of(table, i)->code);
        if ((i + 1) % columns)
            continue;
        if (table->has_remarks)
            fputs(i < columns ? " | notes" : " | ", out);
        for (guint remark = 0; cell->remarks && remark < cell->remarks->len; remark++) {
            fputs(remark ? "<br>" : "", out);
            print_markdown_remark(out, cell->remarks->pdata[remark]);
        }
        fputs(" |\n", out);
        if (i < columns)
            print_markdown_rule(table, out);
    }
}

void table_print(const Table *table, FILE *out, bool markdown)
{
    if (markdown)
        print_as_markdown(table, out);
    else
        print_aligned(table, out);
}

void print_block(FILE *out, const char *text, bool markdown)
{
    g_autofree char *safe = text_printable(text, true);
    g_autofree char *fence = g_strnfill(MAX(3, longest_backtick_run(safe) + 1), '`');
    g_auto(GStrv) lines = g_strsplit(safe, "\n", -1);
    if (markdown && *safe)
        fprintf(out, "\n%stext\n%s\n%s\n", fence, safe, fence);
    for (char **line = lines; !markdown && *line; line++)
        fprintf(out, "    %s\n", *line);
}
