#include "log/level/code_place.h"

#include "atlas/base/ascii.h"

/* No place starts further into a line than this. */
#define SEARCHED_MAX 1024

/* Without these, "db.internal:5432" would be a place. */
static const char extensions[] =
	"astro bash c cc cfg cjs clj cmake conf cpp cr cs cshtml css cts cxx "
	"dart eex ejs elm erb erl ex exs fs go gradle graphql groovy h haml "
	"hbs "
	"heex hpp hs htm html ini j2 java jinja js json jsx kt kts less lua m "
	"mdx mjs mk ml mts nim php pl pm prisma proto pug py pyi pyx r rake "
	"razor rb rs ru sass scala scss sh sql svelte swift tcl tf toml ts tsx "
	"twig txt vue xml yaml yml zig ";

/* What stands between a file and its line. */
static const char *const line_markers[] = {
	":",      "(",       ":[",     "\", line ", "\\\", line ", ", line ",
	" line ", ": line ", ":line ", "\" line ",  " on line ",
};

/* The package's name follows those that end in a slash. */
static const struct {
	const char *text;
	bool names_package;
} library_paths[] = {
	{"node_modules/", true},  {"-packages/", true},
	{"/gems/", true},         {"/pkg/mod/", false},
	{"vendor/", true},        {"/.cargo/", false},
	{"/lib/python", false},   {"/lib/ruby/", false},
	{"/go/src/", false},      {"/golang.org/toolchain", false},
	{"/rustc/", false},       {"/rustlib/", false},
	{"/usr/include/", false}, {"/usr/lib/", false},
	{"/usr/share/", false},   {"/lib/x86_64", false},
	{"/lib/aarch64", false},  {"/sysdeps/", false},
	{"/csu/", false},         {"libsanitizer/", false},
	{"<frozen ", false},      {"<internal:", false},
	{"(node:", false},        {" node:", false},
	{"(ext:", false},         {" ext:", false},
	{"(<anonymous>)", false}, {"(native", false},
	{"(index ", false},       {"_start (", false},
	{"(elixir ", false},      {"(stdlib ", false},
};

/* Frames of the JVM and of .NET name no path, only a package. */
static const char *const library_packages[] = {
	"Microsoft.",
	"System.",
	"akka.",
	"ch.qos.",
	"com.fasterxml.",
	"com.google.common.",
	"com.mysql.",
	"com.sun.",
	"com.zaxxer.",
	"io.grpc.",
	"io.ktor.",
	"io.micrometer.",
	"io.netty.",
	"io.quarkus.",
	"io.undertow.",
	"io.vertx.",
	"jakarta.",
	"java.",
	"javax.",
	"jdk.",
	"junit.",
	"kotlin.",
	"kotlinx.",
	"okhttp3.",
	"org.apache.",
	"org.codehaus.",
	"org.eclipse.",
	"org.flywaydb.",
	"org.gradle.",
	"org.h2.",
	"org.hibernate.",
	"org.jboss.",
	"org.junit.",
	"org.mockito.",
	"org.postgresql.",
	"org.springframework.",
	"reactor.",
	"scala.",
	"sun.",
};

static bool
is_path_byte(char c)
{
	return ascii_is(c, ASCII_NAME | ASCII_PLUS_SLASH) ||
	       ((unsigned char)c > ' ' && !ascii_among(c, "\"'`()[]<>,=|"));
}

static struct span
line_after(struct span rest)
{
	for (size_t i = 0; i < ARRAY_LEN(line_markers); i++) {
		size_t len = strlen(line_markers[i]);

		if (span_starts(rest, line_markers[i]) &&
		    ascii_is(ascii_at(rest, len), ASCII_DIGIT))
			return ascii_take(span_skip(rest, len), ASCII_DIGIT);
	}
	/* A line and a column, as in "a.scss 2:9" and "a.js (2:18)". */
	if (!span_starts(rest, " "))
		return SPAN("");
	rest = span_skip(rest, 1 + span_starts(rest, " ("));

	struct span line = ascii_take(rest, ASCII_DIGIT);
	return ascii_fits(span_skip(rest, line.len), ":#") ? line : SPAN("");
}

struct code_place
place_in(struct span text)
{
	const char *limit =
		text.data + (text.len < SEARCHED_MAX ? text.len : SEARCHED_MAX);

	for (const char *dot = text.data;
	     (dot = memchr(dot, '.', (size_t)(limit - dot))) != NULL; dot++) {
		struct span rest = span_between(dot + 1, span_end(text));
		struct span extension = ascii_take(rest, ASCII_ALNUM);
		const char *start = dot;

		rest = span_skip(rest, extension.len);
		if (!ascii_among(ascii_at(rest, 0), ":(\"\\, ") ||
		    !ascii_is(ascii_at(extension, 0), ASCII_LOWER))
			continue;

		struct span line = line_after(rest);
		if (line.len == 0 || !ascii_listed(extension, extensions))
			continue;
		while (start > text.data && is_path_byte(start[-1]))
			start--;
		return (struct code_place){span_between(start, rest.data),
		                           line};
	}
	return (struct code_place){SPAN(""), SPAN("")};
}

struct code_place
place_in_project(struct span text)
{
	bool frame = span_starts(span_trim(text), "at ") ||
	             span_starts(span_trim(text), "(");
	struct code_place place = place_in(text);

	if (place.file.len > 0 && frame && place_is_library(text, NULL))
		return place_in(SPAN(""));
	while (place.file.len > 0 && place_is_library(place.file, NULL))
		place = place_in(
			span_between(span_end(place.line), span_end(text)));
	return place;
}

/* What follows the last of a marker: pnpm's paths have two. */
static struct span
package_after(struct span text, const char *marker)
{
	for (const char *at; (at = ascii_find(text, marker)) != NULL;)
		text = span_between(at + strlen(marker), span_end(text));

	struct span name = ascii_take(span_skip(text, span_starts(text, "@")),
	                              ASCII_IDENT | ASCII_DASH);
	/* A gem's folder ends with its version. */
	if (ascii_fits(span_between(span_end(name), span_end(text)), ".#"))
		name.len -= ascii_take_last(name, ASCII_DIGIT).len;
	name.len -= span_ends(name, "-");
	return name;
}

static bool
is_library_class(struct span text, struct span *package)
{
	/* A build's own folder of classes outweighs the package's name. */
	if (!span_starts(text, "at ") ||
	    ascii_find(text, "[classes/") != NULL ||
	    ascii_find(text, "[main/") != NULL)
		return false;
	text = span_skip(text, strlen("at "));
	text = span_skip(text,
	                 span_starts(text, "app//") ? strlen("app//") : 0);
	for (size_t i = 0; i < ARRAY_LEN(library_packages); i++) {
		if (span_starts(text, library_packages[i])) {
			*package = (struct span){
				text.data, strlen(library_packages[i]) - 1};
			return true;
		}
	}
	return span_ends(ascii_before(text, " ~["), "(<generated>)");
}

bool
place_is_library(struct span text, struct span *package)
{
	struct span unused;

	package = package != NULL ? package : &unused;
	*package = SPAN("");
	text = span_trim(text);
	if (span_starts(text, "node:") || is_library_class(text, package))
		return true;
	for (size_t i = 0; i < ARRAY_LEN(library_paths); i++) {
		const char *at = ascii_find(text, library_paths[i].text);

		if (at == NULL)
			continue;
		/* In a GOPATH, /go/src/ holds projects too. */
		if (span_starts(span_of(library_paths[i].text), "/go/") &&
		    ascii_find(text, "/local/go/") == NULL &&
		    ascii_find(text, "/lib/go") == NULL &&
		    ascii_find(text, "/src/runtime/") == NULL &&
		    ascii_find(text, "/src/net/http/") == NULL &&
		    ascii_find(text, "/src/testing/") == NULL)
			continue;
		/* Vite runs a project's configuration from a copy. */
		if (ascii_find(text, "/.vite-temp/") != NULL)
			return false;
		if (library_paths[i].names_package)
			*package = package_after(text, library_paths[i].text);
		return true;
	}
	return false;
}
