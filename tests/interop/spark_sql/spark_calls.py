"""Draws calls from bergy's table of Spark's functions, with odd values for their arguments."""

import random
import re
from pathlib import Path

TABLE = Path(__file__).parents[3] / "src/sql/spark/analysis/function_table.cc"

VALUES = {
    "boolean": ["true", "false"],
    "tinyint": ["0Y", "-3Y", "127Y", "-128Y"],
    "smallint": ["1S", "-300S", "32767S"],
    "int": ["0", "1", "2", "3", "-1", "-2", "7", "12", "31", "-45", "256", "2147483647", "-2147483648"],
    "bigint": ["0L", "2L", "-7L", "1706708709L", "-86401L", "9223372036854775807L", "-9223372036854775808L"],
    "float": ["0F", "1.1F", "-2.5F", "3.4e38F", "float('NaN')"],
    "double": [
        "0D",
        "-0D",
        "0.5D",
        "2.5D",
        "-1.005D",
        "1e7",
        "1.23e-4",
        "123456.789D",
        "1e300",
        "double('NaN')",
        "double('-inf')",
    ],
    "decimal(10,2)": ["0.00", "19.90", "-2.50", "0.05", "1234.55", "99999999.99"],
    "decimal(38,18)": ["0.000000000000000001", "-1.5", "12345678901234567890.123456789012345678", "3"],
    "string": [
        *(
            "''",
            "' '",
            "'a'",
            "'b'",
            "','",
            "' Ann lee '",
            "'a,b,,c'",
            "'Straße ΟΔΟΣ İı'",
            "'東京 x_1'",
            "'e\\u0301😀'",
        ),
        *(
            "'12'",
            "' -7 '",
            "'1.5'",
            "'1e3'",
            "'true'",
            "'a%'",
            "'_b\\\\_'",
            "'x\\ny\\n'",
            '"it\'s"',
            "'k:1,j:2'",
            "'QUJD'",
        ),
        *("'2024-02-29'", "'2023-2-30'", "'2024-03-31 02:30:00'", "'1969-12-31T23:59:59.5+02:00'"),
    ],
    "binary": ["X''", "X'00'", "X'4142'", "X'E69DB1'", "X'FF80FE0102'"],
    "date": [
        f"DATE '{day}'"
        for day in (
            "2024-01-31",
            "2024-02-29",
            "2023-12-31",
            "2021-01-03",
            "1969-12-31",
            "1582-10-10",
            "0001-01-01",
            "9999-12-31",
        )
    ],
    "timestamp": [
        f"TIMESTAMP '{time}'"
        for time in (
            "2024-01-31 13:45:09",
            "2024-03-31 00:59:59.75Z",
            "2024-10-27 01:30:00Z",
            "1969-12-31 23:59:59.999999",
            "2024-02-29 00:00:00",
        )
    ],
    "timestamp_ntz": [
        f"TIMESTAMP_NTZ '{time}'"
        for time in ("2024-03-31 02:30:00", "2024-10-27 02:30:00.001", "1900-02-28 12:00:00")
    ],
    "array<int>": ["array()", "array(1)", "array(3, NULL, 1, 3)", "array(2, 7, -1)", "array(NULL, NULL)"],
    "array<string>": ["array()", "array('b', 'a', 'b')", "array('', NULL, '東')"],
    "array<double>": ["array(0.5D, 0D, 1D)", "array(0.25D)"],
    "array<array<int>>": ["array(array(1, NULL), array(1), array())", "array(array(2), NULL)"],
    "array<struct<a:int,b:string>>": [
        "array(struct(1, 'x'), struct(NULL, 'y'))",
        "array(struct(2, NULL), NULL)",
        "array()",
    ],
    "map<string,int>": ["map()", "map('a', 1, 'b', NULL)", "map('z', 3, '', 2)"],
    "struct<a:int,b:string>": ["struct(1, 'x')", "struct(NULL, 'y')", "struct(1, NULL)"],
}
MONTHS = ["INTERVAL 1 MONTH", "INTERVAL '-1-2' YEAR TO MONTH", "INTERVAL 4 YEARS"]
DURATIONS = [
    "INTERVAL 1 DAY",
    "INTERVAL -36 HOURS",
    "INTERVAL '1 02:03:04.5' DAY TO SECOND",
    "INTERVAL '90 minutes'",
]
INTEGRAL = ["tinyint", "smallint", "int", "bigint"]
NUMERIC = [*INTEGRAL, "float", "double", "decimal(10,2)", "decimal(38,18)"]
SIMPLE = [name for name in VALUES if "<" not in name]
KINDS = {
    "any": [*VALUES, *SIMPLE],
    "simple": SIMPLE,
    "numeric": NUMERIC,
    "integral": INTEGRAL,
    "decimal": NUMERIC[-2:],
    "decimal(16,6)": ["int", "decimal(10,2)"],
    "decimal(18,6)": ["int", "decimal(10,2)"],
    **{kind: [name for name in VALUES if name.startswith(kind)] for kind in ("array", "map", "struct")},
}
PATTERNS = [
    "yyyy-MM-dd",
    "yyyy-MM-dd HH:mm:ss",
    "y-M-d",
    "yyyyMMdd",
    "dd MMM yy h:mm a",
    "EEEE, MMMM D Q",
    "yyyy-MM-dd\\'T\\'HH:mm:ss[.SSS]XXX",
    "kk KK SSSSSS Z",
]
REGEXES = [
    r"\s+",
    r"(\w+) (\w+)?",
    ",",
    "",
    r"(?i)[a-s]",
    r"^.|.$",
    r"\b",
    r"(\d)(?=\D)",
    r"[^\p{L}]",
    "(a)|(b)",
    r"\p{Alpha}*",
]
JSON = [
    '{"a":1,"b":"x"}',
    '{"a":[1,2.50,{"b":null}],"b":{"c":"\\u00e9\\n"}}',
    "[1,null,3]",
    "{'a':'2'} x",
    '{"a":1e2,"b":[{"c":1},{"c":"y"}]}',
    "{",
    "null",
    "",
]
URLS = ["https://shop.example/a/b?a=1&b=%20#top", "http://ann:x@10.0.0.1:8080", "ftp://a-b.example/?"]
ZONES = ["UTC", "Europe/Oslo", "America/St_Johns", "+05:30", "PST"]
UNITS = ["YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND"]


def quoted(texts):
    return ["'" + text + "'" for text in texts]


def raw(texts):
    return ["'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'" for text in texts]


SMALL = ["0", "1", "2", "-1", "5"]
# Arguments that mean something to the function, by a pattern for its name and their position.
SPECIAL = [
    (
        r"date_format|to_(var)?char|from_unixtime|.*to_(date|timestamp.*)|.*unix_timestamp",
        1,
        quoted(PATTERNS),
    ),
    (
        r".*to_(date|timestamp.*)|.*unix_timestamp",
        0,
        [*VALUES["string"][-4:], "'20240131'", "'05 jan 24 3:07 PM'", "'2024-01-31 13:45:09'"],
    ),
    (r"regexp.*|rlike|split", 1, raw(REGEXES)),
    (r"regexp_extract.*|split|array_insert|nth_value|ntile|lag|lead|stack", -1, SMALL),
    (r"regexp_replace", 2, raw(["_", "<$0>", "$1", r"\$"])),
    (r"[lr]pad|repeat|array_repeat|array_insert|format_number|b?round|ceil.*|floor|sequence", 1, SMALL),
    (r"space|sequence|stack", 0, SMALL),
    (r".*json_(object|tuple|array).*|from_json", 0, raw(JSON)),
    (
        r"get_json_object",
        1,
        raw(["$", "$.a", "$.a[1]", "$.b.c", "$['b']", "$[1]", "$.b[*].c", "$.a[*]", "a"]),
    ),
    (
        r"from_json",
        1,
        quoted(
            [
                "a INT, b STRING",
                "a STRING",
                "array<int>",
                "map<string,string>",
                "a DOUBLE, b STRUCT<c: STRING>",
            ]
        ),
    ),
    (r".*_utc_timestamp", 1, quoted(ZONES)),
    (r"convert_timezone", 0, quoted(ZONES)),
    (r"convert_timezone", -2, quoted(ZONES)),
    (r"date_trunc", 0, quoted(UNITS)),
    (r"trunc", 1, quoted(UNITS)),
    (r"date_?part", 0, quoted([*UNITS, "dow", "doy", "yearofweek", "dow_iso"])),
    (r"next_day", 1, quoted(["Mon", "su", "FRIDAY"])),
    (r"encode|decode", 1, ["'UTF-8'"]),
    (r"sha2", 1, ["0", "224", "256", "384", "512", "1"]),
    (r"conv", 1, ["2", "10", "16"]),
    (r"conv", 2, ["2", "-10", "36"]),
    (r"format_string|printf", 0, quoted(["%s|", "%5s|%-5s|", "%05d", "%,.2f", "%x%%"])),
    (r".*percentile.*", 1, ["0", "0.25", "0.5", "1", "array(0.1, 0.9)"]),
    (r"percentile_(cont|disc)", 0, ["0", "0.3", "0.5"]),
    (r".*approx.*", 0, ["c_int", "c_float", "c_double", "c_decimal_10_2", "c_decimal_38_18"]),
    (r".*approx.*", 2, ["10000"]),
    # Beyond these, Spark's dates wrap round and bergy's end.
    (r"date_?add|date_sub|lag|lead", 1, SMALL),
    (
        r"date_from_unix_date|from_unixtime|timestamp_(seconds|micros)",
        0,
        ["0", "-1", "19782", "-719162", "CAST(NULL AS int)"],
    ),
    (r"substring_index|levenshtein", 2, SMALL),
    (r".*parse_url", 0, quoted(URLS)),
    (
        r".*parse_url",
        1,
        quoted(["HOST", "PATH", "QUERY", "REF", "PROTOCOL", "FILE", "AUTHORITY", "USERINFO"]),
    ),
    (r".*parse_url", 2, quoted(["a", "b"])),
    (r"std.*|var.*", 0, ["c_int", "c_float", "c_decimal_38_18"]),
    (r"covar.*|corr|regr.*", 0, ["c_int % 100", "id * 1.5"]),
    (r"covar.*|corr|regr.*", 1, ["id", "c_bigint % 1000"]),
    (r"named_struct", 0, ["'x'"]),
]
# Their results are not the same twice, or depend on the order of rows.
UNSTABLE = {
    "rand",
    "random",
    "uuid",
    "now",
    "current_timestamp",
    "localtimestamp",
    "mode",
    "any_value",
    "min_by",
    "max_by",
}
COMPARISONS = ["=", "<>", "<", ">=", "<=>"]


def signatures(kind):
    """Each name of a line of the table, with the line's parameters."""
    body = TABLE.read_text().split(f"Function k{kind}[]")[1].split("\n};")[0]
    for names, parameters in re.findall(r'^    \{"([^("]+)\((.*?)\)", "', body, re.MULTILINE):
        for name in [names] if names == "|" else names.split("|"):
            yield name, parameters.split(", ") if parameters else []


def column_of(kind):
    return re.sub(r"\W+", "_", "c_" + kind).strip("_")


def literals_of(kind):
    needs_cast = "<" in kind or "(" in kind
    return [
        *(f"CAST({value} AS {kind})" if needs_cast else value for value in VALUES[kind]),
        f"CAST(NULL AS {kind})",
    ]


def odd_rows(count=13):
    """A query with an `id`, and a column of each type that Iceberg has."""
    kinds = [kind for kind in VALUES if kind not in ("tinyint", "smallint")]
    rows = (
        ", ".join([str(row), *(literals_of(kind)[-row % len(literals_of(kind))] for kind in kinds)])
        for row in range(count)
    )
    return f"SELECT * FROM VALUES ({'), ('.join(rows)}) AS odd(id, {', '.join(map(column_of, kinds))})"


class Calls:
    """With `reads_columns`, the calls are over `odd_rows`."""

    def __init__(self, seed, reads_columns):
        self.random = random.Random(seed)
        self.reads_columns = reads_columns

    def value(self, kind, may_be_column=True):
        if (
            may_be_column
            and self.reads_columns
            and kind not in ("tinyint", "smallint")
            and self.random.random() < 0.7
        ):
            return column_of(kind)
        return self.random.choice(literals_of(kind))

    def argument(self, parameter, common):
        choice = self.random.choice
        kind = parameter.removeprefix("const ").split(" = ")[0].rstrip(".!")
        if kind.startswith("lambda"):
            return choice(
                ["x -> x", "x -> x IS NULL", "x -> x > 1"]
                if " " not in kind
                else ["(x, y) -> x", "(x, y) -> y > 1", "(x, y) -> x + y"]
            )
        if kind in ("interval", "months", "duration"):
            return choice(MONTHS + DURATIONS)
        if kind in ("T", "W"):
            kind = common if self.random.random() < 0.7 else "simple"
        elif kind == "array<T>":
            kind = f"array<{common}>"
        elif self.random.random() < 0.12:
            kind = "simple"  # For the casts that Spark adds by itself.
        return self.value(choice(KINDS.get(kind, [kind])), not parameter.startswith("const"))

    def call(self, name, parameters):
        choice = self.random.choice
        parameters = list(parameters)
        while parameters and " = " in parameters[-1] and self.random.random() < 0.5:
            parameters.pop()
        if parameters and parameters[-1].endswith("..."):
            parameters += parameters[-1:] * self.random.randrange(3)
        common = choice(["int", "string", "double", "struct<a:int,b:string>"])
        arguments = [self.argument(parameter, common) for parameter in parameters]
        for names, position, values in SPECIAL:
            if re.fullmatch(names, name) and len(arguments) > (position if position >= 0 else -position):
                arguments[position] = choice(values)
        if parameters == ["any", "any"] and re.match(r"\W|try_|div|p?mod", name):
            arguments = [
                choice(
                    [self.value(choice(NUMERIC))] * 4
                    + [self.value(choice(SIMPLE)), choice(MONTHS + DURATIONS)]
                )
                for _ in range(2)
            ]
        if parameters[:1] == ["const string!"] and len(parameters) == 3:
            arguments[0] = choice(UNITS)
        if name == "extract":
            return f"extract({choice(UNITS)} FROM {choice([arguments[1], *DURATIONS[1:3], MONTHS[1]])})"
        if name == "[]":
            return f"{arguments[0]}[{arguments[1]}]"
        if name in ("like", "ilike"):
            return f"{arguments[0]} {name} {arguments[1]}"
        if not name.isidentifier() or name == "div":
            return (
                f"({name} {arguments[0]})"
                if len(arguments) == 1
                else f"({arguments[0]} {name} {arguments[1]})"
            )
        return f"{name}({', '.join(arguments) or ('*' if name == 'count' else '')})"

    def form(self):
        """What is not a function: casts, comparisons, CASE and operators side by side."""
        choice = self.random.choice
        kinds = choice(
            [
                NUMERIC,
                [*NUMERIC, "string"],
                ["date", "timestamp", "timestamp_ntz", "string"],
                [choice(list(VALUES))],
            ]
        )
        a, b, c = (self.value(choice(kinds)) for _ in range(3))
        chain = " ".join(
            f"{choice(['1', '2', '7', '~3'])} {choice(['+', '-', '*', '%', 'DIV', '&', '|', '^', '<<'])}"
            for _ in range(3)
        )
        time = self.value(choice(["date", "timestamp", "timestamp_ntz"]))
        return choice(
            [
                *[f"{choice(['CAST', 'TRY_CAST'])}({self.value(choice(KINDS['any']))} AS {choice(SIMPLE)})"]
                * 4,
                f"CAST({a} AS {choice(kinds)})",
                f"CAST({choice([a, *MONTHS, *DURATIONS])} AS string)",
                f"{a} {choice(COMPARISONS)} {b}",
                f"{a} IN ({b}, {c})",
                f"{a} NOT BETWEEN {b} AND {c}",
                f"CASE WHEN {self.value('boolean')} THEN {a} ELSE {b} END",
                f"{time} {choice('+-')} {choice([*MONTHS, *DURATIONS, self.value('date')])}",
                f"{chain} 5",
            ]
        )

    def scalars(self):
        calls = [
            self.call(*each)
            for each in signatures("Scalars")
            if each[0] not in UNSTABLE and each != ("unix_timestamp", [])
        ]
        arithmetic = [self.call(name, ["any", "any"]) for name in ["+", "-", "*", "/", "%"] * 6]
        return calls + arithmetic + [self.form() for _ in range(90)]

    def aggregates(self):
        calls = []
        for name, parameters in signatures("Aggregates"):
            call = self.call(name, parameters)
            if name in ("percentile_cont", "percentile_disc"):
                calls.append(f"{call} WITHIN GROUP (ORDER BY c_int {self.random.choice(['ASC', 'DESC'])})")
            elif name in ("listagg", "string_agg"):
                calls.append(f"{call} WITHIN GROUP (ORDER BY id DESC)")
            elif name.startswith(("collect", "array_agg")):
                calls.append(f"sort_array({call})")
            elif name not in UNSTABLE and not name.startswith(("first", "last")):
                calls.append(
                    call
                    + self.random.choice(["", "", " FILTER (WHERE id % 3 = 1)", " FILTER (WHERE id < 0)"])
                )
        return calls

    def windows(self):
        choice = self.random.choice
        order = "PARTITION BY id % 2 ORDER BY {}"
        calls = [
            f"{self.call(*each)} OVER ({order.format('c_int DESC, id')})" for each in signatures("Windows")
        ]
        frames = [
            "c_string",
            "id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING",
            "id DESC RANGE BETWEEN 4 PRECEDING AND 2 PRECEDING",
        ]
        for name, parameters in self.random.sample(list(signatures("Aggregates")), 15):
            if name not in UNSTABLE and not re.search("set|listagg|string_agg|median|percentile", name):
                calls.append(
                    f"{self.call(name, parameters)} OVER ({order.format(choice(frames[1:] if 'any' in str(parameters) else frames))})"
                )
        return calls
