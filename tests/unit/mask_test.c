/* The lines in this file are model-labelled, and their secrets made up. */
#include "atlas/log/mask_by_shape.h"

#include "unit.h"

/* Made up, and kept apart from any prefix so that no scanner reports it. */
#define BODY "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"
#define BEGIN(kind)                  \
	"-----BEGIN " kind "PRIVATE" \
	" KEY-----"
#define END(kind)                  \
	"-----END " kind "PRIVATE" \
	" KEY-----"

/* In the text, exactly what stands between « and » is to be masked. */
static void
check(const char *marked)
{
	auto_buf struct buf in = {0}, expected = {0}, out = {0}, again = {0};
	bool secret = false;

	for (struct span rest = span_of(marked); rest.len > 0;) {
		if (span_starts(rest, secret ? "»" : "«")) {
			secret = !secret;
			buf_puts(&expected, secret ? MASK_MARK : "");
			rest = span_skip(rest, strlen("«"));
			continue;
		}
		buf_putc(&in, rest.data[0]);
		if (!secret)
			buf_putc(&expected, rest.data[0]);
		rest = span_skip(rest, 1);
	}
	mask_text(&out, buf_span(&in));
	assert_string_equal(buf_string(&out), buf_string(&expected));
	mask_text(&again, buf_span(&out));
	assert_string_equal(buf_string(&again), buf_string(&expected));
}

TEST(urls)
{
	check("db postgres://app:«madeup-pw-4471»@localhost/shop ok");
	check("redis://:«pw»@cache:6379/0, amqp://a:«b»@c");
	check("mysql://root:«a/b#c@d»@db/x?user=a@b");
	check("https://«" BODY "»@example.com/a.git");
	check("app:«pw»@tcp(db:3306)/shop");
	check("GET /cb?state=1&access_token=«abc»&page=2 200");
	check("http://localhost:5173/@vite/client ssh://git@example.com:22/a");
	check("http://[::1]:80/a@b http://example.com/u/a:b@c");
	check("postgres://app:«p@ss/w0rd#a»@db:5432/shop");
	check("postgres://app:«12345/a»@db/shop postgres://db:1/a?user=a@b");
	check("https://a:«b»@example.com/a.git@v1 docker://a:1@sha256:3f2a");
	check("{\"url\":\"postgres:\\/\\/app:«a»@db\\/shop\"}");
	check("GET /?to=redis%3A%2F%2Fapp%3A«a»%40db%2F0&b=c%40d 200");
	check("GET /map?key=«" BODY "»&next=%2Fa%3Ftoken%3D«abc» 200");
	check("user[password]=«a»&user%5Bpassword%5D=«b»&user[name]=c");
	check("postgres://app:[masked:DB_PASSWORD]@localhost/shop");
}

TEST(headers)
{
	check("Authorization: Bearer «madeup.0123456789abcdef»");
	check("proxy-authorization: Basic «YTpi» sent");
	check("Authorization: «0123456789»");
	check("Authorization: Custom «0123456789»");
	check("Authorization: Digest «username=\"a\", response=\"b\"»");
	check("curl -H 'Authorization: token «abc»' -H 'Cookie: «a=1; b=2»' x");
	check("{\"authorization\":\"Bearer «abc»\",\"a\":1}");
	check("Authorization: «SharedKey acct:abc=»");
	check("sent header Authorization: Custom «a1b2» to it");
	check("authorization=«a1b2» user=bob Authorization: None status=401");
	check("HTTP_COOKIE=«a=b; c=d»");
	check("Authorization: SSWS «a1» sent");
	check("Authorization: Token «token=\"a\", nonce=\"b\"»");
	check("Authorization: Signature «keyId=\"a\",headers=\"b c\"»");
	check("b'GET / HTTP/1.1\\r\\nCookie: «a=b; c=d»\\r\\nHost: a\\r\\n'");
	check("[(b'authorization', b'Basic «YTpi»'), (b'x-api-key', b'«a1»')]");
	check("rawHeaders: [ 'Host', 'a', 'Cookie', '«sid=a»' ]");
	check("\"set-cookie\": «[\"a=b]c; Path=/\", \"d=e\"]», \"n\": 1");
	check("cookies: «{\"sid\": \"a\"}» sent");
	check("map[Authorization:«[Bearer abc]» Cookie:«[a=b; c=d]»]");
	check("Header{\"X-Api-Key\":[]string{\"«a b»\"}, \"A\":nil}");
	check("sent bearer «abc123def456» to it");
	check("X-Api-Key: «abc»\r\nAccept: */*\r\n");
}

TEST(pairs)
{
	check("user=bob password=«hunter2» retries=3");
	check("DB_PASSWORD=«a;b&c,d!» PGPASSWORD=«x» STRIPE_KEY=«y» npm start");
	check("SECRET_KEY_BASE=«a» GITHUB_TOKEN_RO=«b» SMTP_PASS=«c»");
	check("AZURE_STORAGE_KEY=«a» S3_KEY=«b» DB_PASS_PROD=«c»");
	check("Server=db;Pwd=«a»;Database=shop");
	check("{\"apiKey\": \"«a \\\" b»\", \"pin_token\":«1234»,\"n\":1}");
	check("{\"body\":\"{\\\"password\\\":\\\"«a b»\\\"}\"}");
	check("{\"url\":\"/a?token=«abc»\",\"status\":200}");
	check("{\"credentials\": {\"user\": \"a\", \"secret\": «[\"b\"]»}}");
	check("{ clientSecret: '«a b»', :password => \"«c»\" }");
	check("environ['API_TOKEN'] = '«a»'");
	check("  password: «correct horse»");
	check("API key: «abc», api_keys=«a,b» { pass: '«a»' }");
	check("{\"name\":\"DB_PASSWORD\",\"value\":\"«a»\"} "
	      "[\"API_KEY\",\"B\"]");
	check("password=«Winter.key»");
	check("spring.datasource.password = «a»");
	check("<password>«a b»</password>");
	check("CREATE ROLE app PASSWORD '«a»'");
	check("token=\"«never closed»");
	check("\033[36mtoken\033[0m=«abc» next");
}

TEST(dumps_of_objects)
{
	check("Settings(secret_key=b'«a b»', api_key=SecretStr('«c»'), n=1)");
	check("Config { password: Some(\"«a b»\"), port: 1 }");
	check("User[name=a, password=«b c», role=d] {password=«e f»}");
	check("&main.Config{Password:\"«a b»\", Port:1} {Token:«c» Port:1}");
	check("#<User id: 1, api_key: \"«a»\"> [[\"api_token\", \"«a1»\"]]");
	check("    [password] => «a»\n  [\"token\"]=> string(1) \"«b»\"");
	check("{Name:DB_PASSWORD Value:«a»} <add key=\"ApiKey\" "
	      "value=\"«b»\"/>");
	check("auth=«('bob', 'a')» timeout=3");
}

TEST(escaped_text)
{
	check("\"{\\\"b\\\":\\\"{\\\\\\\"token\\\\\\\":\\\\\\\"«a "
	      "b»\\\\\\\"}\\\"}\"");
	check("{&quot;password&quot;:&quot;«a b»&quot;}");
	check("%7B%22password%22%3A%22«a»%22%7D "
	      "{\\x22token\\x22:\\x22«b»\\x22}");
	check("{\"url\":\"/a?b=1\\u0026token=«a»\\u0026c=1\"}");
	check("\"env:\\nTOKEN=«a»\\nHOME=/b\\npass=«c»\\n\"");
}

TEST(values_with_spaces)
{
	check("SMTP_PASS=«abcd efgh ijkl mnop»");
	check("PGPASSWORD=«a» psql shop\nPGPASSWORD=«a» ./migrate");
	check("  pass: «abc»\n  db_pass: «a b»");
	check("user=sa;password=«{a b;c}»;encrypt=true");
	check("run PASSWORD='«it'\\''s»' --token «a\\ b» -v");
	check("ALTER USER a IDENTIFIED BY '«it''s me»';");
}

TEST(sentences)
{
	check("Your password is: «a1»");
	check("using token «" BODY "» for it; the API key is «" BODY "»");
	check("requirepass «abc»");
}

TEST(flags)
{
	check("serve --api-key «abc» --db-password=«x» --port 80");
	check("redis-server --requirepass '«a b»'");
	check("['run', '--token', '«abc»', '-v']");
	check("java -Dtrust.password=«a» -jar x");
	check("curl -u admin:«pw» localhost");
	check("mysql -uroot -p«pw» shop; redis-cli -a «pw» ping");
	check("curl -uadmin:«pw» a; curl -u me@example.com:«pw» b");
	check("mongosh -u a -p «pw»; openssl rsa -passin pass:«pw»");
	check("mysql -p shop; serve -p 80 -a any");
	check("docker run -u 1000:1000 --password-stdin x --token --verbose");
	check("serve --token $API_TOKEN --secret=\"${SECRET}\" --token-file a");
}

TEST(values_near_a_word_for_a_secret)
{
	check("HMAC key (hex): «0123456789abcdef0123456789abcdef»");
	check("GET /login 200 req=" BODY);
	check("Unseal Key 1: «" BODY "»");
	check("<entry key=\"api.secret\">«" BODY "»</entry>");
	check("+ gh secret set DEPLOY --body «" BODY "»");
	check("code_verifier=«" BODY "»&client_id=a");
	check("login ok pwd=«abc» for a, then «" BODY "»");
	check("wss://rpc.example.com/v2/«" BODY "»");
	check("the password has been set to «Tr0ub4dor-x9»");
	check("INSERT INTO u (a, password, b) VALUES ('x,y', '«pw»', 'z')");
	check("HTTPBasicAuth('shop', '«pw»')");
	check("+ podman login -u a -p «pw» example.com");
	check("form-data; name=\"api_key\"\n\n«" BODY "»");
	check("session began, request_id=" BODY);
	check("token checked in OAuth2AuthorizationRequestResolver");
	check("key saved as /tmp/" BODY " and " BODY ".png");
	check("INSERT INTO u (a, password) VALUES ($1, $2)");
}

TEST(tokens)
{
	static const char *const prefixes[] = {
		"AIza",
		"SG.",
		"ghp_",
		"github_pat_",
		"glpat-",
		"hf_",
		"npm_",
		"sk-",
		"sk-ant-api03-",
		"sk_live_",
		"whsec_",
		"xoxb-",
		"ya29.",
		"eyJhbGciOiJub25lIn0.e30.",
		"hooks.slack.com/services/T0/",
	};

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
		auto_buf struct buf text = {0};

		buf_printf(&text,
		           "got «%s" BODY "». /a/«%s" BODY "» x%%3D«%s" BODY
		           "»",
		           prefixes[i], prefixes[i], prefixes[i]);
		check(buf_string(&text));
	}
	check("id «AKIA"
	      "ABCDEFGH12345678» used");
}

TEST(private_keys)
{
	check("12:00:00 [stdout] " BEGIN(
		"RSA ") "\n"
	                "12:00:00 [stdout] «" BODY "»\n"
	                "12:00:00 [stderr] another stream's line\n"
	                "12:00:00 [stdout] «abcd»\n"
	                "12:00:00 [stdout] " END(
				"RSA ") "\n"
	                                "12:00:00 [stdout] done\n");
	check("{\"pem\":\"" BEGIN("") "«\\nabcd\\n»" END("") "\\n\"}");
	check("'" BEGIN("EC ") "\\n' +\n  '«abcd»\\n' +\n");

	check("TLS_KEY=" BEGIN("") "«\\nabcd\\n»" END(""));
	check("private_key: " BEGIN("") "« abcd efgh »" END(""));

	/* A reader that starts in the middle of one. */
	check("12:00:00 [stdout] «" BODY "abcdEFGH+/ijklMNOPqrstUVWXyz»\n"
	      "api | «" BODY "Zz==»\n");
}

TEST(ordinary_text_stays)
{
	check("commit 3f2a9c1d5e7b 3f2a9c1d5e7b3f2a9c1d5e7b3f2a9c1d5e7b3f2a");
	check("3f2a9c1d5e7b3f2a9c1d5e7b3f2a9c1d5e7b3f2a9c1d5e7b3f2a9c1d5e7b3f2"
	      "a");
	check("request_id=6f1c1c0e-8a53-4c0b-9d7e-2f6f4f3f9a11 req_" BODY);
	check("tokens=512 max_tokens=9 token_count=3 token_type=Bearer");
	check("password reset requested; password authentication failed");
	check("key=user:42 cache_key=a idempotencyKey=b PUBLIC_KEY=c");
	check("cannot refresh token: connection refused");
	check("TokenExpiredError: jwt expired, token: expired, secret=null");
	check("Unexpected token '<', unexpected token: x at "
	      "auth::token::check");
	check("--- PASS: TestLogin (0.00s) auth: ready PWD=/srv TOKEN_TTL=60");
	check("Bearer authentication is on; sk-learn-model-selection-guide");
	check("compiled /Users/Bob/Projects/MyApp/Sources/App/Controllers/"
	      "UserController");
	check("input_token=40 has_password=1 pass=12 queryKey: ['todos']");
	check("ssl_key=/etc/ssl/a.key s3_key=uploads/a.png");
	check("POST /auth/token: 401, failed to refresh token: timeout");
	check("Error fetching token: Error: connect ECONNREFUSED");
	check("authorization: failed for user bob");
	check("{\"jsonwebtoken\": \"^9.0.0\", \"password\":[\"is too "
	      "short\"]}");
	check("    password = request.form[\"password\"]");
	check("    const token = await getToken(request);");
	check("INSERT INTO a (\"password\", \"email\"); WHERE token = $1");
	check("password= user=bob token=**** key [masked:PAY_API_KEY]");
}

TEST(values_below_their_names)
{
	check("{'api_keys': «['a1b2c3d4',»\n              '«e5f6g7h8»'],");
	check("[api_keys] => Array\n  (\n    [0] => «a1b2»\n    [1] => "
	      "«c3d4»\n  )");
	check("api_key\n  Too long [type=a, input_value='«a1b2»', "
	      "input_type=str]");
	check(" [\"token\"]=>\n string(4) \"«a1b2»\"\n [\"host\"]=>\n "
	      "string(4) \"db01\"");
	check("token=«a1b2»\n3f2a9c1d5e7b\nlistening");
	check("password:\n  «Qa1yamlNext99»");
	check("secrets:\n  - «Qa2listItem0123456»");
	check("Generated admin password:\n\n«8f3a9c1d5e7b4a2c9d0e»");
	check("  'X-Api-Key',\n  '«Qa3rawHeader01»',");
	check("- name: DB_PASSWORD\n  value: «hunter2»");
	check("  [\"password\"]=>\n  string(7) \"«Qa4dump»\"");
	check("| id | email | password |\n+---+---+---+\n| 1 | a@b.c | "
	      "«Qa5cell» |");
	check(" id | email | password\n----+---+---\n  1 | a@b.c | «Qa6psql»");
	check("passphrase: >\n  «Qh3 folded words»");
}

TEST(output_of_common_tools)
{
	check("DB_PASSWORD    «Qa7column123»");
	check("DB_PASSWORD\t«Qa8tab12345»");
	check("machine example.com login ann password «Qa9netrc123»");
	check("1700000000.1 [0 127.0.0.1:5000] \"AUTH\" \"«Qb1redisMon»\"");
	check("1700000000.1 [0 127.0.0.1:5000] \"AUTH\" \"default\" "
	      "\"«Qb2redisMon»\"");
	check("Using generated security password: "
	      "«2f1c9a7e-8a53-4c0b-9d7e-2f6f4f3f9a11»");
	check("http://127.0.0.1:8888/"
	      "tree?token=«9d7e2f6f4f3f9a112f1c9a7e8a534c0b»");
	check("Unseal Key: «Qb4unseal0123456789abcdefgh+/=»");
	check(" * Debugger PIN: «123-456-789»");
	check("service_role key: «Qb5role0123456789»");
	check("GET /callback?code=«Qb6oauthCode0123456789»&state=xyz 302");
	check("X-Amz-Signature=«9d7e2f6f4f3f9a112f1c9a7e8a534c0b»&X-Amz-Date="
	      "2027");
	check("aws_secret_access_key = "
	      "«Qb7aws/Secret0123456789abcdefghijklmnop»");
	check("//registry.example.com/:_authToken=«Qb8npm0123456789»");
	check("{\"auths\":{\"r\":{\"auth\":\"«UWI5ZG9ja2VyOnB3»\"}}}");
	check("dsn: https://«Qc1sentryKey0123456789ab»@o1.example.com/4");
	check("PRIVATE-TOKEN: «Qc3gitlab012345»");
	check("Ocp-Apim-Subscription-Key: «Qc4apim0123456789»");
	check("stripeKey: '«Qc5stripe0123456789»'");
	check("stripeKey=«k8Zq2LmX9w» sortKey=k8Zq2LmX9w");
	check("{\"accessKeyId\":\"x\",\"secretAccessKey\":\"«Qc6aws0123»\","
	      "\"sessionToken\":\"«Qc7tok0123»\"}");
	check("const secret = process.env.JWT_SECRET || '«Qc8fallback»';");
	check("SECRET = os.getenv(\"SECRET\", \"«Qc9default»\")");
	check("    password: str = \"«Qd1typed»\"");
	check("  12 | const apiKey = \"«Qd2literal0123»\";");
	check("    conn = connect(user=\"a\", password=\"«Qd3kwarg»\")");
	check("CREATE USER shop WITH ENCRYPTED PASSWORD '«Qd4sql»';");
	check("psql \"host=db password='«Qd5 quoted»' user=a\"");
	check("curl --header \"Authorization: Basic «UWQ2YmFzaWM6cHc=»\"");
	check("docker run -e POSTGRES_PASSWORD=«Qd7docker» postgres");
	check("--from-literal=password=«Qd8kube»");
	check("<Password>«Qd9xml»</Password>");
	check("%{password: \"«Qe1elixir»\"}");
	check("[password: \"«Qe2kw»\", username: \"a\"]");
	check("Credentials { username: \"a\", password: \"«Qe4rust»\" }");
	check("$VAR1 = { 'passwd' => '«Qe5perl»' };");
	check("declare -x API_TOKEN=\"«Qe6declare»\"");
	check("login with admin / password «Qe7plain99»");
	check("amqp://guest:«Qe8amqp»@localhost:5672//");
	check("sasl.jaas.config = PlainLoginModule required username=\"a\" "
	      "password=\"«Qe9kafka»\";");
	check("refresh_token=«1//Qf1refresh0123»&grant_type=refresh_token");
	check("API key «Qf2prose0123456789abcd» is invalid");
	check("Incorrect API key provided: «Qf3prov0123456789abcd». You can "
	      "find");
	check("Invalid password for user ann: «Qf4wrongPw1»");
	check("secret_key_base: «9d7e2f6f4f3f9a112f1c9a7e8a534c0b»");
	check("ENCRYPTION_IV=«9d7e2f6f4f3f9a11»");
	check("PRIVATE_KEY=«0x9d7e2f6f4f3f9a112f1c9a7e8a534c0b»");
	check("SLACK_WEBHOOK=https://chat.example.com/hooks/"
	      "«Qf6hook0123456789abcdefg»");
	check("GET /reset-password/«Qf7reset0123456789abcdefgh» 200");
	check("export PGPASSWORD='«Qf8 export»'");
	check("user=ann pwd=«Qf9odbc» x");
	check("AccountKey=«Qg1+/x==»;SharedAccessKey=«Qg2shared=»");
	check("{'Authorization': 'Token «Qg3drf0123»'}");
	check("<QueryDict: {'username': ['ann'], 'password': «['Qg4qd']»}>");
	check("ImmutableMultiDict([('password', '«Qg5imd»')])");
	check("Namespace(api_key='«Qg6ns»', debug=True)");
	check("password => «Qg7arrow»");
	check("  Password ........ «Qg8dots123»");
	check("URLSearchParams { 'token' => '«Qh1usp»' }");
	check("jwt secret = «Qh2spaced0123»");
}

TEST(source_code_stays)
{
	check("const token = req.headers.authorization.split(\" \")[1];");
	check("    token = request.headers[\"Authorization\"].split()[1]");
	check("    password = form.cleaned_data['password']");
	check("    user = authenticate(username=username, password=password)");
	check("    headers = {\"Authorization\": f\"Bearer {token}\"}");
	check("  const headers = { Authorization: `Bearer ${token}` };");
	check("  console.log(\"token: \" + token);");
	check("    api_key = os.environ[\"API_KEY\"]");
	check("    SECRET_KEY = env(\"SECRET_KEY\")");
	check("      secret: process.env.SESSION_SECRET,");
	check("    password: z.string().min(8),");
	check("    password: string;");
	check("def login(user: str, password: str) -> Token:");
	check("	token, err := jwt.Parse(raw, keyFunc)");
	check("	secret := os.Getenv(\"SECRET\")");
	check("4 |     let token: String = 5;");
	check("    self.token = token");
	check("    this.password = password;");
	check("$token = $request->bearerToken();");
	check("    @token = params[:token]");
	check("  const { token, password } = req.body;");
	check("    if (!token) throw new Error('no token');");
	check("    const url = `postgres://${user}:${password}@db`;");
	check("    jwt.verify(token, secret, cb);");
	check("    String token = header.substring(7);");
	check("    cookie = req.cookies.session");
}

TEST(passwords_by_their_place)
{
	check("#0 Db.php(9): PDO->__construct('mysql:h...', 'a', '«b»', "
	      "Array)");
	check("smtp.login(\"a@example.com\", \"«b»\") smtp.login(user, word)");
	check("DriverManager.getConnection(url, \"a\", \"«b»\");");
	check("+ rabbitmqctl add_user a «b»");
	check("command: { name: 'auth', args: [ 'default', '«m4deUpPw7»' ] }");
	check("a:1:{s:8:\"password\";s:1:\"«b»\";}");
	check("<a:Password Type=\"Text\">«b»</a:Password>");
	check("[{host,\"a\"},{password,<<\"«b»\">>}] {:bearer, \"«c»\"}");
	check("\"a.password\":{\"value\":\"«b»\",\"origin\":\"c\"}");
	check("UID=sa;PWD=«{a;b}»;Encrypt=no");
	check("    Property: app.secret\n    Value: \"«b»\"");
	check("    password: Some(\n        \"«m4de»\",\n    ),");
	check("User Id=sa;Password=«b»;Initial Catalog=c");
	check("#1 in login (password=0x55d1 \"«b»\") at db.c:48");
	check("define( 'NONCE_SALT', '«a|b ^9»' );");
	check("Set-Cookie: «sid=a»; Path=/; SameSite=Lax");
}

TEST(what_stands_for_a_secret_stays)
{
	check("{ getToken: [AsyncFunction: getToken], API_KEY: [ 'Required' ] "
	      "}");
	check("  -p, --password string   of the registry");
	check("run `bin/rails credentials:edit`, or io.jsonwebtoken:a:jar:1");
	check("  'password' => 'required|min:8',");
	check("{Host:db Password: Port:5433}");
	check("12 |     pub secret: Option<SecretString>,");
	check("    $token = $user->createToken('a')->plainTextToken;");
	check("  12 |   secret_key_base: System.fetch_env!(\"KEY_BASE\"),");
	check("      DB_PASSWORD: ${DB_PASSWORD:?set it}");
	check("--- PASS: TestRotateSecret/sha256_v2 (0.02s)");
	check("  password: <%= ENV[\"DB_PASSWORD\"] %>");
	check("  + master_password = (sensitive value)");
	check("WARN app::auth::token: InvalidSignature user=8");
	check("auth failed in 'OAuth2Client' for user 'Ann2go4'");
}

TEST(messages_and_settings_stay)
{
	check("cannot refresh token: ECONNREFUSED 127.0.0.1:9");
	check("SyntaxError: Unexpected token '<', \"<!DOCTYPE \"... is not "
	      "valid JSON");
	check("Unexpected token: punc (})");
	check("JsonWebTokenError: invalid signature");
	check("failed to verify token: jwt malformed");
	check("failed to get token: Post \"https://auth.example.com/token\": "
	      "dial tcp");
	check("oauth2: cannot fetch token: 401 Unauthorized");
	check("error reading secret: open /run/app/db: no such file");
	check("Missing environment variable: STRIPE_SECRET_KEY");
	check("Missing API key: OPENAI_API_KEY");
	check("API_KEY: Required");
	check("JWT_SECRET: String must contain at least 32 character(s)");
	check("dev.sh: line 3: API_TOKEN: unbound variable");
	check("fe_sendauth: no password supplied");
	check("Access denied for user 'root'@'localhost' (using password: "
	      "YES)");
	check("{\"password\":[\"This field is required.\"]}");
	check("{\"error\":\"invalid_token\",\"token_type\":\"Bearer\"}");
	check("Error: secretOrPrivateKey must have a value");
	check("secret \"db-creds\" not found");
	check("secretName: db-creds");
	check("POST /api/token 200 12ms");
	check("GET /auth/reset-password 200");
	check("prompt_tokens=1200 completion_tokens=4096 tokens: 5296");
	check("test_password_reset PASSED");
	check("✓ rejects a wrong password: returns 401");
	check("--- PASS: TestToken (0.00s)");
	check("pass: 12, fail: 0");
	check("ℹ pass 14");
	check("src/auth/token.ts:12:5 - error TS2304");
	check("    at verifyToken (/app/src/token.js:12:5)");
	check("token.py:12: error: Incompatible");
	check("+ jsonwebtoken@9.0.2");
	check(" \"css-tokenizer\": \"^3.0.4\"");
	check("Applying authtoken.0001_initial... OK");
	check("Column 'password' cannot be null");
	check("null value in column \"password\" of relation \"users\"");
	check("SELECT \"users\".\"password\", \"users\".\"email\" FROM users");
	check("UPDATE users SET password = $1 WHERE id = $2");
	check("UPDATE users SET password = :password WHERE id = :id");
	check("UPDATE users SET password=%(password)s WHERE id = 1");
	check("password varchar(255) NOT NULL,");
	check(" password | character varying(128) | not null");
	check("credentials: 'same-origin'");
	check("Access-Control-Allow-Credentials: true");
	check("Access-Control-Allow-Headers: Authorization, Content-Type");
	check("auth: { provider: 'github' }");
	check("[auth] user 42 logged in");
	check("auth-1  | listening on 3000");
	check("Key (email)=(a@example.com) already exists");
	check("cache miss key=user:42:profile");
	check("s3Key: 'uploads/2027/a17b.png'");
	check("publishableKey: 'pk_test_abc'");
	check("session_id=6f1c1c0e-8a53-4c0b-9d7e-2f6f4f3f9a11");
	check("trace_id=9d7e2f6f4f3f9a112f1c9a7e8a534c0b");
	check("integrity: sha512-Qm9vbGVhbkFiY2RlZjAxMjM0NTY3ODlBYmNkZWY");
	check("PASSWORD_HASHERS = "
	      "['django.contrib.auth.hashers.PBKDF2PasswordHasher']");
	check("PASSWORD_RESET_TIMEOUT = 259200");
	check("SESSION_COOKIE_AGE = 1209600");
	check("CSRF_COOKIE_SAMESITE = 'Lax'");
	check("SESSION_COOKIE_HTTPONLY = True");
	check("SECRET_KEY_FALLBACKS = []");
	check("CACHE_MIDDLEWARE_KEY_PREFIX = 'shop'");
	check("token expires at: 2027-01-01T10:00:00Z");
	check("token_expires_at=2027-01-01T10:00:00Z");
	check("Token refreshed for user ann42x");
	check("password_encryption = scram-sha-256");
	check("signature: (a: int) -> str");
	check("  --password TEXT  The database password");
	check("  --token <token>   API token to use");
	check("Usage: login --password PASSWORD");
	check("Enter password: \nConnected.");
	check("if token:\n    return");
	check("secrets:\n  - db_password");
	check("required:\n  - password\n  - email");
	check("  'password',\n  'email',");
	check("using key id_ed25519");
	check("AWS credentials: loaded from environment");
	check("Loading secrets from /app/.env.local");
	check("Basic Authentication failed");
	check("cookie: not sent");
	check("CSRF token: mismatch for /cart");
}

TEST(only_marks_are_inserted)
{
	static const char begin[] = BEGIN("");
	static const char *const pieces[] = {
		"token", "password", "=", ": ",  "\"",     "\\",   " ",
		"\n",    "://",      "@", "--",  "Bearer", "ghp_", BODY,
		"[",     "{",        "&", "eyJ", ".",      begin,
	};
	uint64_t seed = 2;

	for (int round = 0; round < 20000; round++) {
		auto_buf struct buf in = {0}, out = {0};

		for (int i = 0; i < 12; i++)
			buf_puts(
				&in,
				pieces[random_below(&seed, ARRAY_LEN(pieces))]);
		mask_text(&out, buf_span(&in));

		/* Without the marks it is a subsequence, with every LF. */
		const char *from = buf_string(&in);
		for (const char *at = buf_string(&out); *at != '\0'; at++) {
			if (span_starts(span_of(at), MASK_MARK)) {
				at += strlen(MASK_MARK) - 1;
				continue;
			}
			from += strcspn(from, (char[]){*at, '\n', '\0'});
			assert_int_equal(*from++, *at);
		}
		assert_null(strchr(from, '\n'));
	}
}

int
main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(urls),
		cmocka_unit_test(headers),
		cmocka_unit_test(pairs),
		cmocka_unit_test(values_near_a_word_for_a_secret),
		cmocka_unit_test(dumps_of_objects),
		cmocka_unit_test(escaped_text),
		cmocka_unit_test(values_with_spaces),
		cmocka_unit_test(sentences),
		cmocka_unit_test(flags),
		cmocka_unit_test(tokens),
		cmocka_unit_test(private_keys),
		cmocka_unit_test(ordinary_text_stays),
		cmocka_unit_test(values_below_their_names),
		cmocka_unit_test(output_of_common_tools),
		cmocka_unit_test(source_code_stays),
		cmocka_unit_test(passwords_by_their_place),
		cmocka_unit_test(what_stands_for_a_secret_stays),
		cmocka_unit_test(messages_and_settings_stay),
		cmocka_unit_test(only_marks_are_inserted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
