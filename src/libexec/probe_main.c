/*
 * atlas-probe: one GET of a URL that needs TLS, DNS or a password. It prints
 * the status and exits 0, or prints why there is none. The runner times it.
 */
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

/* The status is all that counts, and a body may never end. */
static size_t
refuse_body(char *bytes, size_t size, size_t count, void *context)
{
	(void)bytes, (void)size, (void)count, (void)context;
	return 0;
}

/*
 * A development server's certificate is its own make, and on loopback the
 * runner asks the kernel who listens instead.
 */
static void
trust_any_certificate(CURL *curl)
{
	curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
	curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
	curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
}

int
main(void)
{
	const char *url = getenv("ATLAS_PROBE_URL");
	CURL *curl = url != NULL ? curl_easy_init() : NULL;
	long status = 0;

	if (curl == NULL) {
		fputs("atlas-probe: only " PROGRAM " dev runs this\n", stderr);
		return 2;
	}
	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "atlas/" PACKAGE_VERSION);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, refuse_body);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS,
	                 (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
	if (getenv("ATLAS_PROBE_LOOPBACK") != NULL)
		trust_any_certificate(curl);

	CURLcode code = curl_easy_perform(curl);

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_cleanup(curl);
	if (status < 200) {
		puts(curl_easy_strerror(code));
		return EXIT_FAILURE;
	}
	printf("%ld\n", status);
	return EXIT_SUCCESS;
}
