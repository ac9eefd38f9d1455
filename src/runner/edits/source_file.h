/* What the name of a file or a program says of whom an edit concerns. */
#ifndef ATLAS_RUNNER_SOURCE_FILE_H
#define ATLAS_RUNNER_SOURCE_FILE_H

#include "atlas/base/span.h"

enum language {
	LANGUAGE_JAVASCRIPT = 1 << 0,
	LANGUAGE_PYTHON = 1 << 1,
	LANGUAGE_RUBY = 1 << 2,
	LANGUAGE_PHP = 1 << 3,
	LANGUAGE_JVM = 1 << 4,
	LANGUAGE_BEAM = 1 << 5,
	LANGUAGE_DOTNET = 1 << 6,
	LANGUAGE_NATIVE = 1 << 7,
};

/* Each gives one of enum language, or 0. A program's path is absolute. */
unsigned language_of_file(const char *path);
unsigned language_of_program(const char *path, const char *root);

/* Logs, databases, locks, editors' temporary files and the like. */
bool source_is_scratch(const char *name);

bool source_is_prose(const char *path);

/* A test or a type declaration, which no server runs. */
bool source_is_for_tools(const char *path);

/* Whether a path in the project lies where shared code usually does. */
bool source_is_shared(const char *path);

/* Whether a path in the project lies where builds usually put their output. */
bool source_is_output(const char *path);

/* Servers that compile a file, and log its faults, only when it is fetched. */
enum lazy_server {
	SERVER_OTHER,
	SERVER_VITE,
	SERVER_PAGES, /* Next.js, Nuxt and Astro */
};

/* The server that a word of a command line names. */
enum lazy_server source_server_of(struct span word);

/*
 * Each gives the path of a URL that has a server compile a file, or NULL:
 * Vite's for the file itself, or that of a page which may use it. inside is the
 * end of the file's path, from the server's directory. The caller frees it.
 */
char *source_module_url(const char *path, const char *inside);
char *source_page_url(const char *inside);

/*
 * Applies the text of a .gitignore to a directory, given by its path from
 * there. *ignored is left alone if no line matches.
 */
void source_apply_gitignore(struct span rules, const char *dir, bool *ignored);

#endif
