"""Made-up logs of a busy shop, in four common formats. A seed fixes their text."""

import random
from collections.abc import Callable
from dataclasses import dataclass

LOG_BYTES = 47_000_000
PREFIX_LEN = len("00:00:00 [stdout] ")
SECRET = "made-up-key-90210-xyz"
ERRORS_PER_LOG = 10

NOUNS = """account address basket brand carrier category coupon customer delivery discount
event export feed image inventory invoice label message order parcel payment price product
profile rating receipt refund region report return review search session shipment stock
subscription supplier tax ticket token user voucher warehouse webhook wishlist""".split()
VERBS = """accepted archived cached checked confirmed created deleted dispatched expired fetched
imported indexed loaded locked merged parsed published queued refreshed released rendered
reserved resolved saved scheduled sent skipped synced updated validated""".split()
NAMES = "Amsterdam Austin Kraków Lagos Leeds Lyon München Osaka Perth São_Paulo Київ 東京".split()
AGENTS = [
    "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Safari/605.1.15",
    "curl/8.14.1",
    "okhttp/4.12.0",
]
METHODS = ["GET"] * 7 + ["POST", "POST", "PUT", "DELETE"]
CODES = [200] * 14 + [201, 204, 301, 304, 304, 404]

# Lines that hold an alarming word, or a secret, and are no error.
DECOYS = [
    "INFO type check finished with 0 errors",
    'level=info msg="sweep done" error=none failed=0',
    "GET /api/errors 200 3ms",
    "WARN slow query took 812 ms",
    "INFO connecting to postgres://shop:made-up-4471@localhost/shop",
    f"INFO payment provider accepted {SECRET}",
]

# The first line of each is the error; any others are its stack trace.
ERRORS = {
    "api": ['{"level":"error","msg":"card declined by the issuer"}'],
    "web": [
        "TypeError: Cannot read properties of undefined (reading 'total')",
        "    at renderBasket (/srv/web/src/basket.js:41:18)",
        "    at async handle (/srv/web/src/server.js:112:5)",
    ],
    "worker": [
        "Traceback (most recent call last):",
        '  File "/srv/worker/jobs.py", line 88, in run',
        "    rate = rates[country]",
        "KeyError: 'NL'",
    ],
    "db": ["ERROR:  deadlock detected"],
}

# Errors of one line, for logs that have many.
FAILURES = {
    "api": '{{"level":"error","msg":"cannot save the {}","id":{},"status":500,"ms":12}}',
    "web": "ERROR [render] the {} page threw before its first byte (request {})",
    "worker": "ERROR shop.jobs.{}: gave up on job {} after 3 attempts",
    "db": 'ERROR:  duplicate key value violates unique constraint "{}_pkey" at character {}',
}


class Writer:
    """A line's text, in the style of each service."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.pick, self.bits = self.random.choice, self.random.getrandbits

    def api(self) -> str:
        pick, bits = self.pick, self.bits
        return (
            f'{{"level":"info","req":"{bits(64):016x}","msg":"{pick(NOUNS)} {pick(VERBS)}",'
            f'"method":"{pick(METHODS)}","path":"/v1/{pick(NOUNS)}s/{bits(17)}",'
            f'"status":{pick(CODES)},"ms":{bits(bits(3) + 3)}}}'
        )

    def web(self) -> str:
        pick, bits = self.pick, self.bits
        if bits(3) == 0:
            return f"✓ Compiled /{pick(NOUNS)}/[id] in {bits(10)}ms ({bits(11)} modules)"
        return (
            f'127.0.0.1 - - "{pick(METHODS)} /{pick(NOUNS)}/{bits(20)}?city={pick(NAMES)} '
            f'HTTP/1.1" {pick(CODES)} {bits(15)} "-" "{pick(AGENTS)}"'
        )

    def worker(self) -> str:
        pick, bits = self.pick, self.bits
        more = "".join(f" {pick(NOUNS)}_id={bits(24)}" for _ in range(bits(2)))
        return (
            f"{'DEBUG' if bits(1) else 'INFO'} shop.jobs.{pick(NOUNS)}: {pick(NOUNS)} "
            f"{pick(VERBS)} job={bits(32):08x}-{bits(16):04x} took={bits(12) / 1000}s{more}"
        )

    def db(self) -> str:
        pick, bits = self.pick, self.bits
        count = 150 if bits(9) == 0 else 1 + bits(2)
        columns = ", ".join(f"t.{pick(NOUNS)}_id" for _ in range(count))
        return (
            f"[{bits(15)}] LOG:  duration: {bits(14) / 1000} ms  statement: SELECT {columns} "
            f"FROM {pick(NOUNS)}s t WHERE t.id = {bits(20)}"
        )


@dataclass
class Output:
    """What the four services print."""

    lines: dict[str, list[str]]
    error_lines: set[tuple[str, int]]  # (service, line number), stack traces included
    errors: int

    def add_error(self, service: str, lines: list[str]) -> None:
        for line in lines:
            self.lines[service].append(line)
            self.error_lines.add((service, len(self.lines[service])))
        self.errors += 1


def generate(size: int, seed: int) -> Output:
    """Output that makes logs of about size bytes each, with ten errors in each."""
    output = Output({service: [] for service in ERRORS}, set(), 0)
    for service, lines in output.lines.items():
        writer = Writer(f"{seed} {service}")
        ordinary: Callable[[], str] = getattr(writer, service)
        written = 0
        for end in *sorted(writer.random.sample(range(size), ERRORS_PER_LOG)), size:
            while written < end:
                lines.append(writer.pick(DECOYS) if writer.bits(11) == 0 else ordinary())
                written += PREFIX_LEN + len(lines[-1].encode()) + 1
            if end < size:
                output.add_error(service, ERRORS[service])
    return output


def with_errors(healthy: Output, share: float, seed: int) -> Output:
    """That share of the lines become errors, of 45 kinds in each service."""
    output = Output({service: [] for service in ERRORS}, set(), 0)
    writer = Writer(f"{seed} errors")
    for service, lines in healthy.lines.items():
        for number, line in enumerate(lines, 1):
            if writer.random.random() < share:
                text = FAILURES[service].format(writer.pick(NOUNS), writer.bits(20))
                output.add_error(service, [text])
            elif (service, number) not in healthy.error_lines:
                output.lines[service].append(line)
    return output
