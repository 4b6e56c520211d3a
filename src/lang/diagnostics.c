/* Collects errors and warnings, and renders each with the line at fault. That line may come from a stranger's
 * repository, so it is escaped before it can reach a terminal. */
#include "lang/diagnostics.h"

#include <stdio.h>
#include <string.h>

#include "base/escape.h"

enum {
    EXCERPT_REACH = 100 /* bytes kept on each side of a fault's start, so that a huge line stays short */
};

void diagnostics_release(struct diagnostics *diagnostics)
{
    arena_release(&diagnostics->arena);
    *diagnostics = (struct diagnostics){0};
}

static void count_error(struct diagnostics *diagnostics, enum status status)
{
    if (diagnostics->error_count++ == 0)
        diagnostics->status = status;
    if (diagnostics->error_count >= DIAGNOSTICS_MAX_ERRORS)
        diagnostics->stopped = true;
}

enum status diagnose_no_memory(struct diagnostics *diagnostics)
{
    count_error(diagnostics, STATUS_NO_MEMORY);
    diagnostics->stopped = true;
    return STATUS_NO_MEMORY;
}

static bool ends_excerpt(char byte)
{
    return byte == '\n' || byte == '\r' || byte == '\0';
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static bool cut_excerpt(struct arena *arena, const struct site *site, struct diagnostic *entry)
{
    const char *text = site->source->text;
    size_t fault = site->span.offset;
    size_t start = fault;
    /* Going by the column leaves a byte-order mark out. */
    for (uint32_t column = site->span.column; column > 1 && start > 0 && fault - start < EXCERPT_REACH;
         column--)
        while (--start > 0 && continues_character(text[start]))
            continue;
    size_t end = fault;
    while (
        end < site->source->length && !ends_excerpt(text[end]) &&
        (end - fault < EXCERPT_REACH || (continues_character(text[end]) && end - fault < EXCERPT_REACH + 3)))
        end++;

    char *excerpt = arena_copy_bytes(arena, text + start, end - start);
    for (char *tab = excerpt; tab && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    entry->excerpt = excerpt;
    entry->mark_offset = fault - start;
    entry->mark_length = site->span.length < end - fault ? site->span.length : end - fault;
    return excerpt != NULL;
}

static const char *make_header(struct arena *arena, const struct site *site, const char *what)
{
    AUTO_TEXT struct text header = {0};
    if (site->unit_word)
        text_format(&header, "%s ", site->unit_word);
    if (site->unit_word && site->unit_name)
        text_format(&header, "'%.200s' ", site->unit_name);
    if (site->span.line > 0)
        text_format(&header, "line %u: ", site->span.line);
    text_append(&header, what);
    return header.failed ? NULL : arena_copy(arena, header.data);
}

static bool same_text(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

/* A fragment that both the request and a ceiling use is read twice. */
static bool is_repeat(const struct diagnostics *diagnostics, const struct diagnostic *entry)
{
    FOR_EACH(other, diagnostics)
        if (other->line == entry->line && other->column == entry->column &&
            same_text(other->file, entry->file) && same_text(other->header, entry->header) &&
            same_text(other->detail, entry->detail))
            return true;
    return false;
}

static enum status add(struct diagnostics *diagnostics, enum status status, const struct site *site,
                       const char *what, const char *detail)
{
    if (diagnostics->stopped)
        return status;
    struct arena *arena = &diagnostics->arena;
    const struct source *source = site->source;
    struct diagnostic entry = {
        .status = status,
        .header = make_header(arena, site, what ? what : detail),
        .line = site->span.line,
        .column = site->span.column,
    };
    if (!entry.header || (what && !(entry.detail = arena_copy(arena, detail))) ||
        (source && source->name && !(entry.file = arena_copy(arena, source->name))) ||
        (source && source->text && site->span.length > 0 && !cut_excerpt(arena, site, &entry)))
        return diagnose_no_memory(diagnostics);
    if (is_repeat(diagnostics, &entry))
        return status;
    if (!LIST_APPEND(arena, diagnostics, entry))
        return diagnose_no_memory(diagnostics);
    if (status != STATUS_OK)
        count_error(diagnostics, status);
    if (diagnostics->count >= DIAGNOSTICS_MAX_ENTRIES)
        diagnostics->stopped = true;
    return status;
}

enum status diagnose_list(struct diagnostics *diagnostics, enum status status, const struct site *site,
                          const char *what, const char *format, va_list arguments)
{
    if (status == STATUS_NO_MEMORY)
        return diagnose_no_memory(diagnostics);
    char detail[ERROR_MESSAGE_SIZE];
    vsnprintf(detail, sizeof detail, format, arguments);
    return add(diagnostics, status, site ? site : &(struct site){0}, what, detail);
}

enum status diagnose(struct diagnostics *diagnostics, enum status status, const struct site *site,
                     const char *what, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    status = diagnose_list(diagnostics, status, site, what, format, arguments);
    va_end(arguments);
    return status;
}

enum status diagnose_error(struct diagnostics *diagnostics, const struct error *error)
{
    struct source source = {.name = error->file[0] ? error->file : NULL};
    struct site site = {.source = &source, .span = {.line = error->line, .column = error->column}};
    return diagnose(diagnostics, error->status, &site, NULL, "%s", error->message);
}

enum status diagnostics_status(const struct diagnostics *diagnostics, struct error *error)
{
    if (diagnostics->status == STATUS_OK)
        return STATUS_OK;
    FOR_EACH(entry, diagnostics) {
        if (entry->status == STATUS_OK)
            continue;
        error_format(error, entry->status, "%s%s%s", entry->header, entry->detail ? ": " : "",
                     entry->detail ? entry->detail : "");
        error_locate(error, entry->file, entry->line, entry->column);
        return entry->status;
    }
    return error_no_memory(error);
}

/* Appends `mark` once for each character that these bytes take when they are escaped. */
static void append_marks(struct text *text, const char *bytes, size_t length, const char *mark)
{
    for (size_t size; length > 0; bytes += size, length -= size) {
        uint32_t character;
        size = utf8_decode(bytes, length, &character);
        for (size_t width = text_is_printable(character) ? 1 : size * strlen("\\xNN"); width > 0; width--)
            text_append(text, mark);
    }
}

static void append_place(struct text *text, const struct diagnostic *entry)
{
    text_append(text, "  --> ");
    text_append_escaped(text, entry->file);
    if (entry->line > 0)
        text_format(text, ":%u", entry->line);
    if (entry->line > 0 && entry->column > 0)
        text_format(text, ":%u", entry->column);
    text_append(text, "\n");
}

static void append_entry(struct text *text, const struct diagnostic *entry, bool colour)
{
    const char *start = !colour ? "" : entry->status == STATUS_OK ? "\033[1;33m" : "\033[1;31m";
    const char *end = colour ? "\033[0m" : "";
    text_format(text, "%s%s", start,
                entry->status == STATUS_OK ? "warning: "
                : entry->line == 0         ? "wardcell: "
                                           : "");
    text_append_escaped(text, entry->header);
    text_format(text, "%s%s\n", entry->detail ? ":" : "", end);
    if (entry->detail) {
        text_append_escaped(text, entry->detail);
        text_append(text, "\n");
    }
    if (entry->file)
        append_place(text, entry);
    if (!entry->excerpt)
        return;
    text_append(text, "   | ");
    text_append_escaped(text, entry->excerpt);
    text_append(text, "\n   | ");
    append_marks(text, entry->excerpt, entry->mark_offset, " ");
    text_append(text, start);
    append_marks(text, entry->excerpt + entry->mark_offset, entry->mark_length, "^");
    text_format(text, "%s\n", end);
}

void diagnostics_append(struct text *text, const struct diagnostics *diagnostics, bool colour)
{
    size_t errors = 0;
    FOR_EACH(entry, diagnostics) {
        if (entry != diagnostics->items)
            text_append(text, "\n");
        append_entry(text, entry, colour);
        errors += entry->status != STATUS_OK;
    }
    if (errors < diagnostics->error_count)
        text_append(text, "wardcell: out of memory\n");
    else if (errors >= DIAGNOSTICS_MAX_ERRORS || diagnostics->count >= DIAGNOSTICS_MAX_ENTRIES)
        text_format(text, "\nwardcell: stopped after these %zu; there may be more\n", diagnostics->count);
}
