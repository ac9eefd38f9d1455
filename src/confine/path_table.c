#include "confine/path_table.h"
#include "atlas/base/alloc.h"

#include <strings.h>

#define CACHE(list, wanted)                                                  \
	{                                                                    \
		.paths = (list), .grant = GRANT_WRITE, .topic = TOPIC_CACHE, \
		.made_for = (wanted)                                         \
	}

#define PNPM "pnpm pnpm-lock.yaml pnpm-workspace.yaml"
#define GO "go air go.mod go.work"
#define CARGO "cargo Cargo.toml"
#define MAVEN "mvn mvnw pom.xml"
#define UV "uv uvx uv.lock"

const struct granted_row granted_rows[] = {
	{
		.paths = "/dev/null /dev/zero /dev/full /dev/random "
			 "/dev/urandom /dev/tty /dev/ptmx /dev/pts",
		.grant = GRANT_WRITE,
		.topic = TOPIC_DEVICE,
		.built_in = true,
	},
	{
		.paths = "/dev/dri /dev/nvidia* /dev/kfd /dev/dxg /dev/kvm",
		.grant = GRANT_WRITE,
		.topic = TOPIC_DEVICE,
	},
	{
		/* NixOS and Guix, removable disks, a container's secrets. */
		.paths = "/run/current-system /run/booted-system "
			 "/run/opengl-driver* /run/media /run/secrets",
		.grant = GRANT_READ,
		.topic = TOPIC_SYSTEM,
	},
	{
		.paths = "/run/systemd/resolve /run/systemd/userdb "
			 "/run/systemd/journal /run/nscd /run/avahi-daemon "
			 "/var/lib/sss/pipes /run/mysqld /run/mariadb "
			 "/var/lib/mysql/mysql.sock /run/redis /run/valkey "
			 "/run/memcached /run/mongodb",
		.grant = GRANT_CONNECT,
		.topic = TOPIC_SERVER,
	},
	{
		/* Debian's PostgreSQL puts its socket there unless told not to.
                 */
		.paths = "/run/postgresql",
		.grant = GRANT_WRITE,
		.topic = TOPIC_SERVER,
	},

	CACHE("$XDG_CACHE_HOME", ""),
	CACHE("$XDG_CACHE_HOME/node", "corepack yarn.lock " PNPM),
	CACHE("$npm_config_cache", "npm npx package.json"),
	CACHE("$PNPM_HOME/store ~/.pnpm-store", PNPM),
	CACHE("$PNPM_HOME/.tools", PNPM),
	CACHE("$XDG_STATE_HOME/pnpm", PNPM),
	CACHE("$XDG_CACHE_HOME/pnpm", PNPM),
	CACHE("~/.yarn/berry $YARN_CACHE_FOLDER", "yarn yarn.lock"),
	CACHE("$XDG_CACHE_HOME/yarn", "yarn yarn.lock"),
	CACHE("/usr/local/share/.cache/yarn", NULL), /* root's */
	CACHE("$BUN_INSTALL/install/cache", "bun bunx bun.lock bun.lockb"),
	CACHE("$XDG_CACHE_HOME/deno $DENO_DIR", "deno deno.json"),
	CACHE("$XDG_CONFIG_HOME/astro",
              "astro astro.config.mjs node_modules/astro"),
	CACHE("$XDG_CONFIG_HOME/nextjs-nodejs ~/.node-gyp $COREPACK_HOME "
              "$npm_config_store_dir",
              NULL),
	CACHE("$XDG_CACHE_HOME/uv $UV_CACHE_DIR $PIP_CACHE_DIR", UV),
	CACHE("$XDG_DATA_HOME/uv/python", UV),
	CACHE("$XDG_DATA_HOME/virtualenvs", "pipenv Pipfile"),
	CACHE("$XDG_DATA_HOME/virtualenv $XDG_DATA_HOME/hatch", NULL),
	CACHE("$GOPATH/pkg $GOMODCACHE", GO),
	CACHE("$XDG_CACHE_HOME/go-build $GOCACHE", GO),
	CACHE("$CARGO_HOME/registry $CARGO_HOME/.package-cache* "
              "$CARGO_TARGET_DIR",
              CARGO),
	CACHE("$CARGO_HOME/git", CARGO),
	CACHE("~/.m2/repository", MAVEN),
	CACHE("~/.m2/wrapper", "mvnw"),
	CACHE("$GRADLE_USER_HOME",
              "gradle gradlew build.gradle build.gradle.kts"),
	CACHE("~/.ivy2/cache ~/.sbt/boot", "sbt build.sbt"),
	CACHE("~/.nuget/packages $XDG_DATA_HOME/NuGet", "dotnet"),
	CACHE("~/.bundle/cache", "bundle Gemfile"),
	CACHE("~/.composer/cache ~/.hex/packages ~/.pub-cache ~/.ccache "
              "$CCACHE_DIR ~/.cabal/packages",
              NULL),
	{0},
};

const struct private_row private_rows[] = {
	{"/tmp", "tmp", TOPIC_TEMPORARY, GRANT_READ, NULL},
	{"/dev/shm", "shm", TOPIC_TEMPORARY, GRANT_WRITE, NULL},
	/* These say how to reach servers that run outside. */
	{"$GRADLE_USER_HOME/daemon", "gradle", TOPIC_SOCKET, GRANT_WRITE, NULL},
	{"$XDG_DATA_HOME/jupyter/runtime", "jupyter", TOPIC_SOCKET,
         GRANT_HIDDEN, "jupyter jupyter-lab jupyter-notebook"},
	{"~/.storybook", "storybook", TOPIC_SOCKET, GRANT_WRITE, ".storybook"},
	/* Tools keep tokens there, and fail if they cannot write there. */
	{"$XDG_CONFIG_HOME/configstore", "configstore", TOPIC_CREDENTIALS,
         GRANT_HIDDEN, NULL},
	{"$XDG_CONFIG_HOME/.wrangler", "wrangler", TOPIC_CREDENTIALS,
         GRANT_HIDDEN, "wrangler node_modules/wrangler"},
	{"~/.expo", "expo", TOPIC_CREDENTIALS, GRANT_HIDDEN,
         "expo node_modules/expo"},
	{0},
};

#define CREDENTIALS(list)                                   \
	{                                                   \
		.paths = (list), .topic = TOPIC_CREDENTIALS \
	}

const struct hidden_row hidden_rows[] = {
	/* Keys and passwords. */
	CREDENTIALS("~/.ssh ~/.gnupg $GNUPGHOME ~/.netrc ~/.pgpass ~/.my.cnf "
                    "~/.mylogin.cnf ~/.password-store ~/.1password "
                    "$XDG_CONFIG_HOME/op $XDG_CONFIG_HOME/1Password "
                    "$XDG_CONFIG_HOME/Bitwarden* $XDG_CONFIG_HOME/sops "
                    "$XDG_DATA_HOME/keyrings $XDG_DATA_HOME/kwalletd "
                    "$XDG_DATA_HOME/python_keyring ~/.pki ~/.Xauthority "
                    "$XAUTHORITY /tmp/krb5cc_*"),
	/* Clouds. */
	CREDENTIALS("~/.aws $AWS_SHARED_CREDENTIALS_FILE ~/.azure ~/.oci "
                    "$XDG_CONFIG_HOME/gcloud ~/.boto ~/.s3cfg ~/.kube "
                    "$KUBECONFIG ~/.docker $DOCKER_CONFIG "
                    "$XDG_CONFIG_HOME/containers/auth.json ~/.vault-token "
                    "~/.terraform.d/credentials.tfrc.json ~/.terraformrc "
                    "~/.pulumi/credentials.json ~/.fly/config.yml "
                    "$XDG_CONFIG_HOME/doctl $XDG_CONFIG_HOME/hcloud "
                    "$XDG_CONFIG_HOME/rclone $XDG_CONFIG_HOME/netlify "
                    "$XDG_CONFIG_HOME/stripe $XDG_DATA_HOME/com.vercel.cli "
                    "~/.cloudflared $XDG_CACHE_HOME/huggingface/*token*"),
	/* Git hosts. */
	CREDENTIALS("~/.git-credentials $XDG_CONFIG_HOME/git/credentials "
                    "~/.git-credential-cache $XDG_CACHE_HOME/git/credential "
                    "$XDG_CONFIG_HOME/gh $XDG_CONFIG_HOME/glab-cli "
                    "$XDG_CONFIG_HOME/hub"),
	/* Browsers, mail and chat. */
	CREDENTIALS("~/.mozilla ~/.thunderbird ~/.librewolf ~/.var/app "
                    "~/snap/firefox ~/snap/chromium $XDG_CONFIG_HOME/mozilla "
                    "$XDG_CONFIG_HOME/google-chrome $XDG_CONFIG_HOME/chromium "
                    "$XDG_CONFIG_HOME/BraveSoftware $XDG_CONFIG_HOME/vivaldi "
                    "$XDG_CONFIG_HOME/microsoft-edge $XDG_CONFIG_HOME/opera "
                    "$XDG_CONFIG_HOME/Slack $XDG_CONFIG_HOME/Signal "
                    "$XDG_CONFIG_HOME/discord $XDG_CACHE_HOME/mozilla "
                    "$XDG_CACHE_HOME/google-chrome $XDG_CACHE_HOME/chromium"),
	/* Agents and editors. */
	CREDENTIALS("~/.claude ~/.claude.json* $CLAUDE_CONFIG_DIR ~/.codex "
                    "$CODEX_HOME ~/.cursor ~/.gemini ~/.omp ~/.copilot "
                    "~/.codeium ~/.continue $XDG_DATA_HOME/opencode "
                    "$XDG_CONFIG_HOME/opencode $XDG_CONFIG_HOME/Claude "
                    "$XDG_CONFIG_HOME/github-copilot $XDG_CONFIG_HOME/Code "
                    "$XDG_CONFIG_HOME/Cursor $XDG_CONFIG_HOME/zed"),
	/* What was typed. */
	CREDENTIALS("~/.*_history ~/.histfile $XDG_DATA_HOME/fish/fish_history "
                    "$XDG_DATA_HOME/atuin"),
	{
		.paths =
			"~/.npmrc $NPM_CONFIG_USERCONFIG ~/.yarnrc "
			"~/.yarnrc.yml ~/.bunfig.toml $XDG_CONFIG_HOME/pnpm/rc",
		.topic = TOPIC_REGISTRY,
		.shown_if = TEST_KNOWN_KEYS,
	},
	{
		.paths =
			"~/.pypirc $CARGO_HOME/credentials* ~/.gem/credentials "
			"$XDG_DATA_HOME/gem/credentials ~/.hex/hex.config "
			"$XDG_CONFIG_HOME/pypoetry/auth.toml "
			"$XDG_DATA_HOME/uv/credentials "
			"~/.m2/settings-security.xml",
		.topic = TOPIC_REGISTRY,
	},
	{
		.paths = "~/.composer/auth.json "
			 "$XDG_CONFIG_HOME/composer/auth.json",
		.topic = TOPIC_REGISTRY,
		.empty = "{}\n",
	},
	/* These tools fetch as they run, so they need to know of a mirror. */
	{
		.paths = "$XDG_CONFIG_HOME/pip/pip.conf ~/.pip/pip.conf "
			 "$XDG_CONFIG_HOME/uv/uv.toml $XDG_CONFIG_HOME/go/env "
			 "$CARGO_HOME/config.toml ~/.bundle/config ~/.condarc "
			 "$GRADLE_USER_HOME/gradle.properties",
		.topic = TOPIC_REGISTRY,
		.shown_if = TEST_NO_MENTION,
	},
	{
		.paths = "~/.m2/settings.xml",
		.topic = TOPIC_REGISTRY,
		.shown_if = TEST_NO_MENTION,
		.empty = "<settings/>\n",
	},
	{
		.paths = "~/.nuget/NuGet/NuGet.Config",
		.topic = TOPIC_REGISTRY,
		.shown_if = TEST_NO_MENTION,
		.empty = "<configuration/>\n",
	},
	/* All of /run is hidden too. */
	{
		.paths = "$XDG_RUNTIME_DIR $SSH_AUTH_SOCK $DOCKER_HOST "
			 "$DBUS_SESSION_BUS_ADDRESS $TMUX $NVIM "
			 "$VSCODE_IPC_HOOK_CLI /tmp/.X11-unix /tmp/.ICE-unix "
			 "/tmp/"
			 "@(tmux-|ssh-|dbus-|zellij-|nvim.|emacs|podman-run-)* "
			 "~/.screen "
			 "~/.colima ~/.lima /var/snap/lxd/common "
			 "/var/lib/lxd /var/lib/incus /mnt/wslg "
			 "$XDG_DATA_HOME/containers",
		.topic = TOPIC_SOCKET,
	},
	{0},
};

const char protected_in_project[] =
	".git .hg .jj .husky .githooks .pre-commit-config.yaml lefthook.yml "
	"atlas.yaml atlas.local.yaml "
	".mcp.json .claude .codex .cursor .gemini .omp .opencode opencode.json "
	".windsurf .vscode .idea .zed .devcontainer .envrc .nvim.lua .exrc "
	".dir-locals.el";

const char protected_in_home[] =
	"~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout "
	"~/.bash_aliases ~/.zshrc ~/.zshenv ~/.zprofile ~/.zlogin ~/.gitconfig "
	"~/.vimrc ~/.tmux.conf ~/bin ~/.local/bin $XDG_CONFIG_HOME "
	"$GRADLE_USER_HOME/init.* "
	"$XDG_CACHE_HOME/"
	"@(p10k-*|gitstatus|*zsh*|fish|antidote|oh-my-posh|nvim|"
	"JetBrains|pre-commit|opencode|claude*|yay|paru)";

const struct workspace_row workspace_rows[] = {
	{"pnpm-workspace.yaml", ""},
	{"package.json", "\"workspaces\""},
	{"go.work", ""},
	{"Cargo.toml", "[workspace"},
	{"pyproject.toml", "[tool.uv.workspace]"},
	{"pom.xml", "<modules>"},
	{"settings.gradle", ""},
	{"settings.gradle.kts", ""},
	{0},
};

static bool
mentions_credential(const char *text)
{
	static const char *const words[] = {
		"passw", "passphrase",   "token",  "secret",
		"auth",  "key=",         "apikey", "credential",
		"/t/",   "bundle_https", "__com:"};

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (strcasestr(text, words[i]) != NULL)
			return true;
	for (const char *url = text; (url = strstr(url, "://")) != NULL;) {
		url += strlen("://");
		if (url[strcspn(url, "@/ \n")] == '@')
			return true;
	}
	return false;
}

static bool
has_known_key(struct span line)
{
	static const char *const keys[] = {
		"registry",
		"npmRegistryServer",
		"prefix",
		"cache",
		"store-dir",
		"cafile",
		"proxy",
		"https-proxy",
		"noproxy",
		"strict-ssl",
		"fund",
		"audit",
		"progress",
		"loglevel",
		"save-exact",
		"save-prefix",
		"ignore-scripts",
		"update-notifier",
		"legacy-peer-deps",
		"engine-strict",
		"min-release-age",
		"minimum-release-age",
		"lastUpdateCheck",
		"enableTelemetry",
		"omit-lockfile-registry-resolved",
		"replace-registry-host",
	};

	if (span_starts(line, "@") && memchr(line.data, ':', line.len) != NULL)
		span_split(&line, ':', &(struct span){0});
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (span_starts(line, keys[i]) && line.len > strlen(keys[i]) &&
		    strchr("=: ", line.data[strlen(keys[i])]) != NULL)
			return true;
	return false;
}

bool
settings_are_plain(enum settings_test test, struct span text)
{
	auto_free char *string = xstrndup(text.data, text.len);

	if (test == TEST_NONE || strlen(string) < text.len ||
	    mentions_credential(string))
		return false;
	for (struct span line;
	     test == TEST_KNOWN_KEYS && span_split(&text, '\n', &line);) {
		line = span_trim(line);
		if (line.len > 0 && line.data[0] != '#' &&
		    line.data[0] != ';' && !has_known_key(line))
			return false;
	}
	return true;
}
