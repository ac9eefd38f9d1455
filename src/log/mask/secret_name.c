#include "log/mask/secret_name.h"

#include "atlas/base/ascii.h"
#include "atlas/base/cleanup.h"

#define WORD(literal) literal, sizeof(literal) - 1

/* These also count at the end of a longer word, as in PGPASSWORD. */
static const struct {
	const char *word;
	size_t len;
	enum secret_kind kind;
} endings[] = {
	{WORD("password"), SECRET_PASSWORD},
	{WORD("passwd"), SECRET_PASSWORD},
	{WORD("passwort"), SECRET_PASSWORD},
	{WORD("bindpw"), SECRET_PASSWORD},
	{WORD("rootpw"), SECRET_PASSWORD},
	{WORD("senha"), SECRET_PASSWORD},
	{WORD("passphrase"), SECRET_PASSWORD},
	{WORD("passcode"), SECRET_PASSWORD},
	{WORD("mnemonic"), SECRET_PASSWORD},
	{WORD("requirepass"), SECRET_PASSWORD},
	{WORD("sshpass"), SECRET_PASSWORD},
	{WORD("dbpass"), SECRET_PASSWORD},
	{WORD("keypass"), SECRET_PASSWORD},
	{WORD("mailpass"), SECRET_PASSWORD},
	{WORD("rootpass"), SECRET_PASSWORD},
	{WORD("smtppass"), SECRET_PASSWORD},
	{WORD("userpass"), SECRET_PASSWORD},
	{WORD("storepass"), SECRET_PASSWORD},
	{WORD("secret"), SECRET_TOKEN},
	{WORD("token"), SECRET_TOKEN},
	{WORD("apikey"), SECRET_TOKEN},
	{WORD("accesskey"), SECRET_TOKEN},
	{WORD("secretkey"), SECRET_TOKEN},
	{WORD("privatekey"), SECRET_TOKEN},
	{WORD("authkey"), SECRET_TOKEN},
	{WORD("masterkey"), SECRET_TOKEN},
	{WORD("credential"), SECRET_TOKEN},
	{WORD("credentials"), SECRET_TOKEN},
	{WORD("masterauth"), SECRET_PASSWORD},
	{WORD("authorization"), SECRET_AUTHORIZATION},
	{WORD("cookie"), SECRET_COOKIE},
	{WORD("cookies"), SECRET_COOKIE},
};

static const char ambiguous_words[] =
	"auth creds cvc cvv jwt otp pass passwords pat pepper pin pw pwd salt "
	"secrets sig signature totp ";

static const char random_words[] =
	"appid hmac iv jsessionid keys phpsessid sessionid sid tokens ";

/* Before "key", these make it an index or a public key. */
static const char index_keys[] =
	"cache column dedupe duplicate flag foreign i18n idempotency issue "
	"lock "
	"lookup message metric object open parent partition primary project "
	"pub "
	"public publishable query routing row shard sort translation unique ";

/* Before "token", these make it a place in a list or in a text. */
static const char index_tokens[] =
	"bos cancellation completion continuation eos first input max min next "
	"output pad page per prompt total unexpected unk ";

/* After the secret word, in a name of any case, these still mean a secret. */
static const char secret_after[] =
	"b64 base base64 confirm confirmation data dev digest hash hex key "
	"live new old pem plain prod production raw staging string v1 v2 "
	"value ";

/* At the end of a variable's name, these make it a fact about a secret. */
static const char metadata_after[] =
	"algo alg alias backend broker class claim cost encoder encoding field "
	"hasher "
	"hashers "
	"lifespan location model param pattern regex rounds scheme scope "
	"scopes "
	"secure samesite httponly source strategy suffix validators validity "
	"age algorithm arn audience count days dir directory domain enabled "
	"endpoint expiration expires expiry file format header host hours id "
	"in issuer len length lifetime limit max method min minutes mode ms "
	"name path policy port prefix provider region required seconds size "
	"server sock store timeout ttl type uri url user username version ";

const char *const secret_name_trigrams[] = {
	"_pa", "aut", "cre", "jwt", "key", "oke", "oki", "pas", "pep",
	"pw",  "sal", "sig", "mne", "phr", "cvv", "cvc", "otp", "pin",
	"ppi", "mac", "sid", "nid", "_iv", "omb", NULL,
};

/* Takes the next word off a name; an empty one when there are no more. */
static struct span
next_word(struct span *rest)
{
	while (rest->len > 0 && !ascii_is(rest->data[0], ASCII_ALNUM))
		*rest = span_skip(*rest, 1);

	size_t len = ascii_take(*rest, ASCII_UPPER).len;
	if (len > 1 && ascii_is(ascii_at(*rest, len), ASCII_LOWER))
		len--; /* the "API" of "APIToken" */
	else
		len += ascii_take(span_skip(*rest, len),
		                  ASCII_LOWER | ASCII_DIGIT)
		               .len;

	struct span word = {rest->data, len};
	*rest = span_skip(*rest, len);
	return word;
}

static enum secret_kind
word_kind(struct span word, struct span before, bool variable)
{
	word.len -= ascii_take_last(word, ASCII_DIGIT).len;
	if (ascii_listed(word, "token ") && ascii_listed(before, index_tokens))
		return SECRET_NONE;
	if (ascii_listed(word, "key keys ") &&
	    ascii_listed(before, SECRET_KEY_QUALIFIERS))
		return SECRET_TOKEN;
	if (ascii_listed(word, "key ")) {
		if (before.len == 0 || ascii_listed(before, index_keys))
			return SECRET_NONE;
		return variable ? SECRET_TOKEN : SECRET_IF_RANDOM;
	}
	if (ascii_listed(word, "phrase ") &&
	    ascii_listed(before, "pass recovery secret seed "))
		return SECRET_PASSWORD;
	if (ascii_listed(word, random_words))
		return SECRET_IF_RANDOM;
	if (ascii_listed(word, ambiguous_words))
		return SECRET_AMBIGUOUS;
	for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
		size_t len = endings[i].len;

		if (word.len >= len &&
		    ascii_starts(span_skip(word, word.len - len),
		                 endings[i].word))
			return endings[i].kind;
	}
	return SECRET_NONE;
}

enum secret_kind
secret_name(struct span name)
{
	/* The shell's working directory, and a part of a .NET assembly's name.
	 */
	if (span_is(name, "PWD") || span_is(name, "PublicKeyToken"))
		return SECRET_NONE;
	if (ascii_listed(name, "basic.auth.user.info x-honeycomb-team "))
		return SECRET_TOKEN;

	bool variable = ascii_count(name, ASCII_LOWER) == 0;
	enum secret_kind kind = SECRET_NONE;
	struct span before = SPAN("");

	for (struct span word; (word = next_word(&name)).len > 0;
	     before = word) {
		enum secret_kind own = word_kind(word, before, variable);

		if (own == SECRET_AMBIGUOUS && before.len > 0 &&
		    ascii_listed(word, "pass pw pwd "))
			kind = name.len == 0 || variable ? SECRET_PASSWORD
			                                 : own;
		else if (own == SECRET_IF_RANDOM)
			kind = variable && kind > own ? kind : own;
		else if (own != SECRET_NONE)
			kind = own;
		else if (kind == SECRET_NONE || ascii_all(word, ASCII_DIGIT) ||
		         ascii_listed(word, secret_after))
			continue;
		else if (!variable || kind <= SECRET_AMBIGUOUS ||
		         (name.len == 0 && ascii_listed(word, metadata_after)))
			kind = SECRET_NONE;
	}
	return kind;
}

bool
secret_looks_random(struct span text)
{
	size_t changes = 0;

	for (size_t i = 1; i < text.len; i++) {
		char a = text.data[i - 1], b = text.data[i];

		if (ascii_is(a, ASCII_ALNUM) && ascii_is(b, ASCII_ALNUM))
			changes += ascii_is(a, ASCII_DIGIT) !=
			                   ascii_is(b, ASCII_DIGIT) ||
			           (ascii_is(a, ASCII_LOWER) &&
			            ascii_is(b, ASCII_UPPER));
	}
	if (ascii_count(text, ASCII_DIGIT) > 0)
		return changes >= 2;
	return changes >= 3 && changes * 5 >= text.len;
}
