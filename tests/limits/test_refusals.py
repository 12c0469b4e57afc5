"""Past a limit comes a clear refusal, within the caps on memory and CPU time."""

import json
import tempfile
import unittest
import zlib
from pathlib import Path

from capped_program import GIB, Program
from scale import newest_metadata

SYNC = b"0123456789abcdef"


def avro_long(number: int) -> bytes:
    rest, encoded = (number << 1) ^ (number >> 63), bytearray()
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])


def avro_bytes(data: bytes) -> bytes:
    return avro_long(len(data)) + data


def avro_header(schema: object, codec: bytes = b"null") -> bytes:
    entries = (b"avro.schema", json.dumps(schema).encode(), b"avro.codec", codec)
    return b"Obj\x01" + avro_long(2) + b"".join(map(avro_bytes, entries)) + avro_long(0) + SYNC


def record(name: str, *types: object) -> dict[str, object]:
    fields = [{"name": f"f{i}", "type": each} for i, each in enumerate(types)]
    return {"type": "record", "name": name, "fields": fields}


class Refusals(unittest.TestCase):
    def setUp(self) -> None:
        self.program = Program(Path(self.enterContext(tempfile.TemporaryDirectory())))
        self.program.sql("CREATE TABLE t (id bigint); INSERT INTO t VALUES (1)")
        self.metadata = newest_metadata(self.program)
        (self.manifest_list,) = self.metadata.parent.glob("snap-*.avro")

    def refuses(self, script: str, *words: str) -> None:
        outcome = self.program.run(*self.program.script(script))
        assert outcome.status == 1, (outcome.status, outcome.err[-500:])
        assert all(word in outcome.err for word in words), outcome.err[:500]

    def refuses_list(self, content: bytes, *words: str) -> None:
        self.manifest_list.write_bytes(content)
        self.refuses("SELECT * FROM t", self.manifest_list.name, *words)

    def with_block(self, count: int, block: bytes) -> bytes:
        """The manifest list's own header, with other data."""
        whole = self.manifest_list.read_bytes()
        sync = whole[-16:]
        return whole[: whole.index(sync) + 16] + avro_long(count) + block + sync

    def test_a_type_that_nests_too_deeply(self) -> None:
        self.program.sql(f"CREATE TABLE deep (c {'array<' * 30}int{'>' * 30})")
        for depth in (101, 50_000):
            self.refuses(f"CREATE TABLE u (c {'array<' * depth}int{'>' * depth})", "100 levels")

    def test_a_stored_type_that_nests_too_deeply(self) -> None:
        table, nested = json.loads(self.metadata.read_text()), "long"
        for number in range(2, 200):
            nested = {"type": "list", "element-id": number, "element-required": False, "element": nested}
        table["schemas"][0]["fields"][0]["type"] = nested
        self.metadata.write_text(json.dumps(table))
        self.refuses("SELECT * FROM t", self.metadata.name, "100 levels")

    def test_a_fixed_type_that_is_too_long(self) -> None:
        self.refuses("CREATE TABLE u (c fixed(2000000000))", "1048576 bytes")

    def test_brackets_that_nest_too_deeply(self) -> None:
        self.refuses(f"SELECT * FROM t WHERE {'(' * 500_000}id = 1{')' * 500_000}", "1000 levels")

    def test_a_filter_that_nests_too_deeply(self) -> None:
        for text in (f"{'(' * 100_000}id = 1{')' * 100_000}", f"{'NOT ' * 100_000}id = 1"):
            self.refuses(f"CALL system.rewrite_data_files('t', where => '{text}')", "nest")

    def test_json_that_nests_too_deeply(self) -> None:
        self.metadata.write_text(f'{{"x":{"[" * 1_000_000}{"]" * 1_000_000},{self.metadata.read_text()[1:]}')
        self.refuses("SELECT * FROM t", self.metadata.name, "deep")

    def test_an_avro_block_that_declares_too_many_bytes(self) -> None:
        self.refuses_list(self.with_block(1, avro_long(1 << 60)))

    def test_an_avro_block_that_declares_too_many_records(self) -> None:
        content = avro_header(record("r")) + avro_long(1 << 60) + avro_bytes(b"") + SYNC
        self.refuses_list(content)

    def test_an_avro_schema_that_doubles_at_each_step(self) -> None:
        steps = [record("r0", "long"), *(record(f"r{i + 1}", f"r{i}", f"r{i}") for i in range(60))]
        self.refuses_list(avro_header(record("root", *steps)), "too large")

    def test_metadata_that_inflates_without_end(self) -> None:
        packer = zlib.compressobj(wbits=31)
        spaces = b" " * (1 << 24)
        start = packer.compress(spaces) + packer.flush(zlib.Z_FULL_FLUSH)
        more = packer.compress(spaces) + packer.flush(zlib.Z_FULL_FLUSH)
        self.metadata.write_bytes(start + more * 300)
        self.program.memory_bytes = 4 * GIB
        self.refuses("SELECT * FROM t", self.metadata.name, "inflates to more than")

    def test_requests_that_are_too_large_or_deep(self) -> None:
        with self.program.serve() as server:
            path = "/v1/namespaces"
            assert server.request(path, b" " * (17 << 20))[0] == 413
            assert server.request(path, b"[" * 1_000_000)[0] == 400
            assert server.request(path)[0] == 200
