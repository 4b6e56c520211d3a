/* Whether the kernel may open files for the command to read, with the guard only looking on. */
#pragma once

#include "protocol/view.h"

/* Whether Landlock's grants on these steps let nothing be read that a view of them would hide. The caller
 * has seen to it that no rule denies reading inside them. In doubt the answer is no, which is only slower. */
bool grants_are_exact(const struct view *view);
