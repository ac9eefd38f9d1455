/* Tokens that are known by how they start. */
#include "log/mask/mask_shapes.h"

#include "atlas/base/ascii.h"
#include "atlas/base/cleanup.h"

#define URL_SAFE (ASCII_IDENT | ASCII_DASH)

/* The shortest word that a token can start in. */
#define TOKEN_MIN 11

struct token_format {
	const char *prefix;
	unsigned body; /* the classes of what follows */
	size_t least;  /* its least length */
};

static const struct token_format tokens[] = {
	{"AGE-SECRET-KEY-", ASCII_ALNUM, 20},
	{"AIza", URL_SAFE, 30},                  /* Google */
	{"AKIA", ASCII_UPPER | ASCII_DIGIT, 16}, /* AWS */
	{"ASIA", ASCII_UPPER | ASCII_DIGIT, 16},
	{"ATATT3", URL_SAFE, 40}, /* Atlassian */
	{"GOCSPX-", URL_SAFE, 20},
	{"PMAK-", URL_SAFE, 30}, /* Postman */
	{"SG.", ASCII_NAME, 30}, /* SendGrid */
	{"dapi", ASCII_HEX, 32}, /* Databricks */
	{"dckr_pat_", URL_SAFE, 16},
	{"discord.com/api/webhooks/", URL_SAFE | ASCII_PLUS_SLASH, 40},
	{"dop_v1_", ASCII_ALNUM, 20}, /* DigitalOcean */
	{"dp.st.", ASCII_NAME, 30},   /* Doppler */
	{"figd_", URL_SAFE, 30},      /* Figma */
	{"gho_", ASCII_IDENT, 16},
	{"ghp_", ASCII_IDENT, 16},
	{"ghr_", ASCII_IDENT, 16},
	{"ghs_", ASCII_IDENT, 16},
	{"ghu_", ASCII_IDENT, 16},
	{"github_pat_", ASCII_IDENT, 16},
	{"glpat-", ASCII_NAME, 16},
	{"glrt-", ASCII_NAME, 16},
	{"glsa_", ASCII_IDENT, 20}, /* Grafana */
	{"gsk_", ASCII_ALNUM, 30},  /* Groq */
	{"hf_", ASCII_ALNUM, 30},
	{"hooks.slack.com/services/", ASCII_BASE64, 20},
	{"hvs.", URL_SAFE, 20}, /* Vault */
	{"lin_api_", ASCII_ALNUM, 20},
	{"npm_", ASCII_ALNUM, 30},
	{"ntn_", ASCII_ALNUM, 30}, /* Notion */
	{"nvapi-", URL_SAFE, 30},
	{"pplx-", ASCII_ALNUM, 30}, /* Perplexity */
	{"pscale_pw_", ASCII_NAME, 20},
	{"pypi-", URL_SAFE, 40},
	{"rk_live_", ASCII_IDENT, 10}, /* Stripe */
	{"rk_test_", ASCII_IDENT, 10},
	{"sb_secret_", URL_SAFE, 16}, /* Supabase */
	{"sbp_", ASCII_ALNUM, 30},
	{"shpat_", ASCII_ALNUM, 20}, /* Shopify */
	{"shpss_", ASCII_ALNUM, 20},
	{"sk-", URL_SAFE, 20}, /* OpenAI, Anthropic and others */
	{"sk_live_", ASCII_IDENT, 10},
	{"sk_test_", ASCII_IDENT, 10},
	{"sntrys_", ASCII_BASE64 | URL_SAFE, 30}, /* Sentry */
	{"sq0atp-", URL_SAFE, 20},                /* Square */
	{"telegram.org/bot", URL_SAFE | ASCII_COLON, 40},
	{"tskey-", URL_SAFE, 20}, /* Tailscale */
	{"tvly-", URL_SAFE, 20},  /* Tavily */
	{"whsec_", ASCII_BASE64, 16},
	{"xai-", ASCII_ALNUM, 40},
	{"xapp-", URL_SAFE, 16},    /* Slack */
	{"xkeysib-", URL_SAFE, 30}, /* Brevo */
	{"xoxa-", URL_SAFE, 10},
	{"xoxb-", URL_SAFE, 10},
	{"xoxp-", URL_SAFE, 10},
	{"xoxr-", URL_SAFE, 10},
	{"xoxs-", URL_SAFE, 10},
	{"ya29.", ASCII_NAME, 20}, /* Google */
};

const char *
shape_token_prefix(size_t index)
{
	return index < ARRAY_LEN(tokens) ? tokens[index].prefix : NULL;
}

/* Words joined by dashes, as in "sk-learn-model-selection", are no token. */
static bool
is_phrase(struct span body)
{
	const size_t enough = 48;
	size_t run = 0;

	for (size_t i = 0; i < body.len && i < enough; i++) {
		run = ascii_is(body.data[i], ASCII_LOWER) ? run + 1 : 0;
		if (run > 14 ||
		    ascii_is(body.data[i], ASCII_UPPER | ASCII_DIGIT))
			return false;
	}
	return true;
}

static struct span
prefixed_token(struct span text)
{
	for (size_t i = 0; i < ARRAY_LEN(tokens); i++) {
		const struct token_format *token = &tokens[i];

		if (token->prefix[0] != text.data[0] ||
		    !span_starts(text, token->prefix))
			continue;

		struct span rest = span_skip(text, strlen(token->prefix));
		if (is_phrase(rest))
			continue;

		struct span body = ascii_take(rest, token->body);
		body.len -= ascii_take_last(body, ASCII_DOT).len;
		if (body.len >= token->least)
			return span_between(text.data, span_end(body));
	}
	return NOTHING;
}

/* Whether a token could start here, also right after "\n" or "%3D". */
static bool
starts_token(struct span line, size_t at)
{
	return !ascii_is(ascii_at(line, at - 1), ASCII_ALNUM) ||
	       ascii_at(line, at - 2) == '\\' || ascii_at(line, at - 3) == '%';
}

struct span
shape_token(struct span line, struct span word)
{
	word.len -= ascii_take_last(word, ASCII_DOT).len;

	const char *dot = memrchr(word.data, '.', word.len);
	for (; word.len >= TOKEN_MIN; word = span_skip(word, 1)) {
		if (!starts_token(line, (size_t)(word.data - line.data)))
			continue;
		/* A JWT starts with a JSON object in base64, and a dot. */
		if (span_starts(word, "eyJ") && dot != NULL && dot > word.data)
			return word;

		struct span token =
			prefixed_token(span_between(word.data, span_end(line)));
		/* The rest of the word could be a second token. */
		if (token.len > 0)
			return token.len > word.len ? token : word;
	}
	return NOTHING;
}
