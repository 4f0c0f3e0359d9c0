#include "formats/regex.h"

#include <string.h>

#include "base/bytes.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "formats/characters.h"
#include "formats/numbers.h"

// RE2 never backtracks, but PCRE2 does. These bound the steps from one start, and rise from the first to the last.
enum { FEWEST_STEPS = 500, MORE_STEPS = 10, MOST_STEPS = 50000000 };
enum { MOST_HEAP_KIB = 1 << 20 };

const char *fl_regex_script_prefix(void) { return PCRE2_MAJOR > 10 || PCRE2_MINOR >= 40 ? "sc:" : ""; }

// Respelling a pattern wherever PCRE2 would read it otherwise than RE2.
typedef struct translation {
    const char *at, *end;
    fl_writer out;
} translation;

static bool is_among(char c, const char *signs) { return c && strchr(signs, c); }
static bool comes(const translation *t, const char *text) {
    return (size_t)(t->end - t->at) >= strlen(text) && memcmp(t->at, text, strlen(text)) == 0;
}

static void emit(translation *t, const char *text) { fl_write_raw(&t->out, text, strlen(text)); }

static void copy(translation *t, size_t size) {
    size = FL_MIN(size, (size_t)(t->end - t->at));
    fl_write_raw(&t->out, t->at, size);
    t->at += size;
}

// The size of what is left up to the end of `closer`, or SIZE_MAX.
static size_t size_through(const translation *t, const char *closer) {
    const char *found = memmem(t->at, (size_t)(t->end - t->at), closer, strlen(closer));
    return found ? (size_t)(found - t->at) + strlen(closer) : SIZE_MAX;
}

static void translate_property(translation *t) {
    copy(t, 2);
    if (!comes(t, "{")) {
        copy(t, 1);
        return;
    }
    copy(t, comes(t, "{^") ? 2 : 1);
    size_t size = size_through(t, "}");
    bool is_category = size <= strlen("Lu}") && !comes(t, "Yi");
    if (!is_category && !comes(t, "Any}")) emit(t, fl_regex_script_prefix());
    copy(t, size);
}

// Gives the letter after the backslash.
static char translate_escape(translation *t, bool is_in_class) {
    static const struct {
        char letter;
        const char *alone, *in_class;
    } respellings[] = {
        {'s', "[\\t\\n\\f\\r ]", "\\t\\n\\f\\r "},
        {'S', "[^\\t\\n\\f\\r ]", "\\S\\x0B"},
        {'v', "\\x0B", "\\x0B"},
        // Unlike \A and \z, these can be told that a stretch of the text is not at its edge.
        {'A', "(?-m:^)", "\\A"},
        {'z', "(?-m:$)", "\\z"},
    };
    char letter = '\0';
    if (t->end - t->at > 1) letter = t->at[1];
    for (size_t i = 0; i < FL_LENGTH(respellings); i++) {
        if (letter != respellings[i].letter) continue;
        emit(t, is_in_class ? respellings[i].in_class : respellings[i].alone);
        t->at += 2;
        return letter;
    }
    if (letter == 'p' || letter == 'P')
        translate_property(t);
    else if (letter == 'Q')
        copy(t, size_through(t, "\\E"));
    else
        copy(t, comes(t, "\\x{") ? size_through(t, "}") : 2);
    return letter;
}

static void translate_class(translation *t) {
    copy(t, comes(t, "[^") ? 2 : 1);
    bool follows_group = false; // Such as \w, after which a hyphen is no range.
    for (const char *first = t->at; t->at < t->end && (*t->at != ']' || t->at == first);) {
        bool is_named = comes(t, "[:") && size_through(t, ":]") == size_through(t, "]") && size_through(t, "]") > 3;
        if (*t->at == '\\') {
            follows_group = is_among(translate_escape(t, true), "dDsSwWpP");
            continue;
        }
        if (!is_named && is_among(*t->at, follows_group ? "[].:=-" : "[].:=")) emit(t, "\\");
        copy(t, is_named ? size_through(t, "]") : 1);
        follows_group = is_named;
    }
    copy(t, 1);
}

static bool comes_count(const translation *t) {
    uint64_t count = 0;
    const char *at = fl_take_digits(t->at + 1, t->end, &count);
    if (at == t->at + 1) return false;
    if (at < t->end && *at == ',') at = fl_take_digits(at + 1, t->end, &count);
    return at < t->end && *at == '}';
}

// Says whether what it took stands for exactly one character.
static bool translate_item(translation *t) {
    char first = *t->at;
    if (first == '\\') {
        char letter = translate_escape(t, false);
        return is_among(letter, "dDsSwWpPfnrtv") || (letter > '\0' && letter < '0');
    }
    if (first == '[') {
        translate_class(t);
        return true;
    }
    if (first == '{' && !comes_count(t)) emit(t, "\\");
    copy(t, 1);
    return !is_among(first, "^$|()");
}

static fl_status compile(fl_regex *regex, fl_string pattern, translation *t, unsigned flags) {
    regex->is_class = t->at < t->end && translate_item(t);
    regex->is_run = t->end - t->at == 1 && *t->at == '+';
    regex->is_class &= t->at == t->end || regex->is_run;
    while (t->at < t->end) translate_item(t);
    FL_TRY(t->out.status);

    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    if (!context) return fl_error_no_memory(pattern.size);
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C;
    options |= flags & FL_REGEX_WHOLE ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : PCRE2_USE_OFFSET_LIMIT;
    int error = 0;
    regex->code = pcre2_compile((PCRE2_SPTR)(t->out.size ? t->out.data : ""), t->out.size, options, &error,
                                &(PCRE2_SIZE){0}, context);
    pcre2_compile_context_free(context);
    if (regex->code) return FL_OK;
    if (error == PCRE2_ERROR_HEAP_FAILED) return fl_error_no_memory(pattern.size);
    PCRE2_UCHAR reason[160];
    pcre2_get_error_message(error, reason, sizeof reason);
    return fl_error_set(FL_INVALID_ARGUMENT, "%s", (const char *)reason);
}

// Asking the compiled pattern saves knowing what each kind of class means.
static fl_status find_members(fl_regex *regex) {
    fl_search search;
    FL_TRY(fl_search_open(&search, regex));
    int result = 0;
    for (uint8_t byte = 0; byte < 0x80 && result >= PCRE2_ERROR_NOMATCH; byte++) {
        result = pcre2_match(regex->code, &byte, 1, 0, PCRE2_NO_UTF_CHECK, search.match, NULL);
        if (result >= 0) fl_byte_set_add(&regex->ascii, byte);
    }
    fl_search_close(&search);
    return result >= PCRE2_ERROR_NOMATCH ? FL_OK : fl_error_no_memory_for("a pattern");
}

static bool mentions(fl_string pattern, const char *text) {
    return memmem(pattern.data, pattern.size, text, strlen(text)) != NULL;
}

static fl_status set_up(fl_regex *regex, fl_string pattern, unsigned flags) {
    translation t = {pattern.data, pattern.data + pattern.size};
    fl_status status = compile(regex, pattern, &t, flags);
    free(t.out.data);
    FL_TRY(status);
    if (!(regex->limits = pcre2_match_context_create(NULL))) return fl_error_no_memory(pattern.size);
    pcre2_set_match_limit(regex->limits, FEWEST_STEPS);
    pcre2_set_heap_limit(regex->limits, MOST_HEAP_KIB);
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    if (flags & FL_REGEX_REUSED) pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); // Failing that, it is interpreted.
    regex->is_literal = pattern.size > 0;
    for (size_t i = 0; i < pattern.size; i++) regex->is_literal &= !is_among(pattern.data[i], "\\^$.|?*+()[{");
    regex->may_resume = !(flags & FL_REGEX_WHOLE) && !mentions(pattern, "\\G") && !mentions(pattern, "(*");
    regex->is_class &= flags == FL_REGEX_REUSED;
    return regex->is_class ? find_members(regex) : FL_OK;
}

fl_status fl_regex_compile(fl_string pattern, unsigned flags, fl_regex **out) {
    FL_TRY(FL_NEW(*out, 1));
    fl_status status = set_up(*out, pattern.size ? pattern : (fl_string){""}, flags);
    if (status == FL_OK) return FL_OK;
    fl_regex_free(*out);
    *out = NULL;
    return status;
}

void fl_regex_free(fl_regex *regex) {
    if (!regex) return;
    pcre2_code_free(regex->code);
    pcre2_match_context_free(regex->limits);
    free(regex);
}

fl_status fl_search_open(fl_search *search, const fl_regex *regex) {
    *search = (fl_search){regex, pcre2_match_data_create(FL_REGEX_GROUPS, NULL)};
    return search->match ? FL_OK : fl_error_no_memory(sizeof *search);
}

void fl_search_close(fl_search *search) { pcre2_match_data_free(search->match); }

static void enter_stretch(fl_search *search, size_t start) {
    search->valid_start = search->from = start;
    search->valid_end = start + fl_valid_utf8_size((fl_string){search->text.data + start, search->text.size - start});
}

void fl_search_start(fl_search *search, fl_string text) {
    search->text = text.size ? text : (fl_string){""};
    search->last_end = SIZE_MAX;
    enter_stretch(search, 0);
}

static size_t next_character(const fl_search *s, size_t place) {
    do place++;
    while (place < s->valid_end && fl_continues_character(s->text.data[place]));
    return place;
}

static int match_from(const fl_search *s, size_t from, pcre2_match_context *limits) {
    PCRE2_SPTR subject = (PCRE2_SPTR)s->text.data + s->valid_start;
    size_t size = s->valid_end - s->valid_start, offset = from - s->valid_start;
    uint32_t options =
        PCRE2_NO_UTF_CHECK | (s->valid_start > 0 ? PCRE2_NOTBOL : 0) | (s->valid_end < s->text.size ? PCRE2_NOTEOL : 0);
    int result = pcre2_match(s->regex->code, subject, size, offset, options, s->match, limits);
    if (result != PCRE2_ERROR_JIT_STACKLIMIT) return result;
    return pcre2_match(s->regex->code, subject, size, offset, options | PCRE2_NO_JIT, s->match, limits); // On the heap.
}

// A call cannot be interrupted. So the more steps it may take from each start, the fewer starts it is given.
static fl_status match_in_slices(const fl_search *s, int *result) {
    pcre2_match_context *limits = pcre2_match_context_copy(s->regex->limits);
    if (!limits) return fl_error_no_memory_for("a match");
    fl_status status = FL_OK;
    uint32_t steps = FEWEST_STEPS * MORE_STEPS;
    for (size_t from = s->from; (status = fl_interrupt_poll()) == FL_OK;) {
        size_t last = s->regex->may_resume ? from + MOST_STEPS / steps - 1 : s->valid_end;
        pcre2_set_match_limit(limits, steps);
        pcre2_set_offset_limit(limits, last < s->valid_end ? last - s->valid_start : PCRE2_UNSET);
        *result = match_from(s, from, limits);
        if (*result == PCRE2_ERROR_MATCHLIMIT && steps < MOST_STEPS) {
            steps *= MORE_STEPS;
        } else if (*result == PCRE2_ERROR_NOMATCH && last < s->valid_end) {
            from = next_character(s, last);
            steps = FL_MAX(steps / MORE_STEPS, FEWEST_STEPS);
        } else {
            break;
        }
    }
    pcre2_match_context_free(limits);
    return status;
}

static fl_status match_in_stretch(const fl_search *s) {
    int result = match_from(s, s->from, s->regex->limits);
    if (result == PCRE2_ERROR_MATCHLIMIT) FL_TRY(match_in_slices(s, &result));
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(s->match);
    if (result >= 0 && s->from - s->valid_start <= bounds[0] && bounds[0] <= bounds[1]) return FL_OK;
    if (result == PCRE2_ERROR_NOMATCH) return FL_END;
    if (result == PCRE2_ERROR_NOMEMORY) return fl_error_no_memory_for("a match");
    fl_error_set(FL_RESOURCE_EXHAUSTED,
                 "it backtracks too much on a text of %zu bytes; avoid repeats within repeats, such as (a+)+",
                 s->text.size);
    fl_error_blame_input();
    return FL_RESOURCE_EXHAUSTED;
}

fl_status fl_search_next(fl_search *search) {
    for (;;) {
        fl_status status = search->from <= search->valid_end ? match_in_stretch(search) : FL_END;
        if (status == FL_END && search->valid_end < search->text.size) {
            enter_stretch(search, search->valid_end + 1);
            continue;
        }
        FL_TRY(status);
        size_t end = search->valid_start + pcre2_get_ovector_pointer(search->match)[1];
        bool is_new = end != search->last_end;
        search->from = search->last_end = end;
        if (is_new) return FL_OK;
        search->from = next_character(search, end);
    }
}

fl_string fl_search_group(const fl_search *search, size_t group) {
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(search->match) + 2 * group;
    if (bounds[0] == PCRE2_UNSET || bounds[0] > bounds[1]) return (fl_string){0};
    return (fl_string){search->text.data + search->valid_start + bounds[0], bounds[1] - bounds[0]};
}
