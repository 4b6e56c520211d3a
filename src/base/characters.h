/* Sets of ASCII characters, for strspn() and its kin. */
#pragma once

#define ASCII_DIGITS "0123456789"
#define ASCII_UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ASCII_LOWER "abcdefghijklmnopqrstuvwxyz"
#define ASCII_WORD ASCII_UPPER ASCII_LOWER ASCII_DIGITS "_"
