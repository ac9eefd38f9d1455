#include "engine/trust.h"
#include "atlas/base/alloc.h"
#include "atlas/engine/engine.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

static X509_STORE *store;

static bool
add_pem(struct span pem, struct error *err)
{
	BIO *input = xcheck(BIO_new_mem_buf(pem.data, (int)pem.len));
	size_t count = 0;

	ERR_clear_error();
	for (X509 *root; (root = PEM_read_bio_X509_AUX(input, NULL, NULL, ""));
	     X509_free(root))
		count += X509_STORE_add_cert(store, root) == 1;
	BIO_free(input);
	if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
		return error_set(err,
		                 "certificate %zu in the CA file is damaged",
		                 count + 1);
	return count > 0 ||
	       error_set(err, "the CA file holds no PEM certificate");
}

static void
add_host_roots(void)
{
	const char *bundle = getenv(HOST_ROOTS_VARIABLE);

	if (bundle == NULL || bundle[0] == '\0')
		bundle = curl_version_info(CURLVERSION_NOW)->cainfo;
	/* A host may have none, and trust only the CA file. */
	X509_STORE_load_locations(
		store, bundle != NULL ? bundle : X509_get_default_cert_file(),
		NULL);
}

bool
trust_load(struct span pem, bool with_host_roots, struct error *err)
{
	store = xcheck(X509_STORE_new());
	/* As libcurl has it: an intermediate that the user names is enough. */
	X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
	if (pem.len > 0 && !add_pem(pem, err))
		return false;
	if (with_host_roots) {
		add_host_roots();
		/* OpenSSL reads its providers' files when it first needs them.
		 */
		SSL_CTX_free(SSL_CTX_new(TLS_client_method()));
	}
	ERR_clear_error();
	return true;
}

static CURLcode
use_store(CURL *handle, void *context, void *arg)
{
	(void)handle, (void)arg;
	SSL_CTX_set1_cert_store(context, store);
	return CURLE_OK;
}

void
trust_apply(CURL *handle)
{
	curl_easy_setopt(handle, CURLOPT_CAINFO, NULL);
	curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
	curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, use_store);
	curl_easy_setopt(handle, CURLOPT_SSLVERSION,
	                 (long)CURL_SSLVERSION_TLSv1_2);
}
