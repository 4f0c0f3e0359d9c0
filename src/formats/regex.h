// Regular expressions with RE2's syntax and meaning, run by PCRE2.
#pragma once

#include "base/error.h"
#include "feedline/tensor.h"
#include "formats/byte_set.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    FL_REGEX_WHOLE = 1 << 0,  ///< Matches only all of a text.
    FL_REGEX_REUSED = 1 << 1, ///< Worth compiling to machine code.
};
enum { FL_REGEX_GROUPS = 10 }; ///< A match tells of so many, itself included.

/// May be used from many threads at once.
typedef struct fl_regex {
    pcre2_code *code;
    pcre2_match_context *limits;
    uint32_t group_count;
    bool is_literal; ///< The pattern means its own bytes.
    bool may_resume; ///< A search can be broken off and begun again further on, with the same result.
    /// The pattern is one character out of a class, or a run of them. `ascii` has those of the class that are ASCII.
    bool is_class, is_run;
    fl_byte_set ascii;
} fl_regex;

fl_status fl_regex_compile(fl_string pattern, unsigned flags, fl_regex **out);
void fl_regex_free(fl_regex *regex);

/// The matches of one regex in one text after another.
typedef struct fl_search {
    const fl_regex *regex;
    pcre2_match_data *match;
    fl_string text;
    size_t valid_start, valid_end; ///< The stretch of valid UTF-8 that is being searched. Other bytes match nothing.
    size_t from, last_end;
} fl_search;

fl_status fl_search_open(fl_search *search, const fl_regex *regex);
void fl_search_close(fl_search *search);
void fl_search_start(fl_search *search, fl_string text);
/// Finds the next match that does not overlap the last, or gives FL_END. An empty one never adjoins the last.
fl_status fl_search_next(fl_search *search);
/// What a group of the latest match took, which may be nothing. Group 0 is the match.
fl_string fl_search_group(const fl_search *search, size_t group);

/// What comes before a script's name in "\p{}", so that characters count for their own script alone.
const char *fl_regex_script_prefix(void);
