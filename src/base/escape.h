/* Makes untrusted text safe to show on a terminal or to write into a log. */
#pragma once

#include "base/text.h"

/* Appends untrusted text so that it stays one line of plain, valid UTF-8: the bytes of anything that is
 * not text_is_printable() become \xNN. */
void text_append_escaped(struct text *text, const char *string);
/* False for stray bytes, controls, line separators, and invisible or reordering marks. */
bool text_is_printable(uint32_t character);
