/* A finished run as one page of HTML, which has no script and loads nothing. Its size has a bound
 * that does not depend on the run. */
#ifndef SB_RUN_HTML_PAGE_H
#define SB_RUN_HTML_PAGE_H

#include "run/html/finished_run.h"

/* Every page starts so. A later release knows its own pages by it, so it must never change. */
#define PAGE_START "<!DOCTYPE html>\n<!-- A report of shardbag train, which replaces it. -->\n"

/* Local. The arena owns the text. */
sb_status page_of_run(arena *memory, const finished_run *run, span *text);

#endif
