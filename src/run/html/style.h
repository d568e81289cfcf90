/* The page's style sheet. */
#ifndef SB_RUN_HTML_STYLE_H
#define SB_RUN_HTML_STYLE_H

#include <stdio.h>

/* Writes the <style> element. */
void html_style(FILE *to);

#endif
