"""Compressed Puffin files, against the LZ4 frames of Java's lz4 library, and against Iceberg's reader."""

import json
import struct
from pathlib import Path

import pytest
from pyspark.errors import UnsupportedOperationException

from peers.bergy import properties


class JavaLz4:
    def __init__(self, spark):
        self._jvm = spark.session._jvm

    def compress(self, content):
        out = self._jvm.java.io.ByteArrayOutputStream()
        frame = self._jvm.net.jpountz.lz4.LZ4FrameOutputStream(out)
        frame.write(bytearray(content))
        frame.close()
        return bytes(out.toByteArray())

    def decompress(self, frame):
        stream = self._jvm.net.jpountz.lz4.LZ4FrameInputStream(
            self._jvm.java.io.ByteArrayInputStream(bytearray(frame))
        )
        content = bytes(stream.readAllBytes())
        assert frame[4] & 0x08, "the frame must give the size of its content"
        assert struct.unpack_from("<Q", frame, 6) == (len(content),)
        return content


def split(file):
    """Into what lies before the footer, the footer's payload, and its flags."""
    size, flags = struct.unpack("<ii", file[-12:-4])
    return file[: -16 - size], file[-12 - size : -12], flags


def joined(blobs, payload, flags):
    return blobs + b"PFA1" + payload + struct.pack("<ii", len(payload), flags) + b"PFA1"


def statistics_file(bergy, java, table, codec):
    settings = {"format-version": 2} | ({"write.statistics.compression-codec": codec} if codec else {})
    bergy.sql(
        f"CREATE TABLE {table}{properties(settings)} AS FROM range(1000) r(id)",
        f"CALL system.compute_table_stats('{table}')",
    )
    return Path(java.table(table).statisticsFiles()[0].path().removeprefix("file:"))


def java_reads(spark, java, table, file):
    reader = spark.session._jvm.org.apache.iceberg.puffin.Puffin.read(
        java.table(table).io().newInputFile(str(file))
    ).build()
    blob = reader.readAll(reader.fileMetadata().blobs()).iterator().next().second()
    return bytes(spark.session._jvm.org.apache.iceberg.util.ByteBuffers.toByteArray(blob))


def test_java_reads_all_but_lz4_which_its_lz4_library_reads(bergy, spark, java, table):
    files = {codec: statistics_file(bergy, java, f"{table}_{codec}", codec) for codec in ("", "zstd", "lz4")}
    sketch = java_reads(spark, java, f"{table}_", files[""])
    assert len(sketch) > 8000
    assert java_reads(spark, java, f"{table}_zstd", files["zstd"]) == sketch
    with pytest.raises(UnsupportedOperationException, match="Unsupported codec: LZ4"):
        java_reads(spark, java, f"{table}_lz4", files["lz4"])
    assert len(java.read(f"{table}_lz4")) == 1000

    blobs, payload, flags = split(files["lz4"].read_bytes())
    [blob] = json.loads(JavaLz4(spark).decompress(payload))["blobs"]
    assert (flags, blob["compression-codec"], blob["offset"] + blob["length"]) == (1, "lz4", len(blobs))
    assert JavaLz4(spark).decompress(blobs[blob["offset"] :]) == sketch


def test_check_reads_compressed_statistics(bergy, spark, java, table):
    file, lz4 = statistics_file(bergy, java, table, ""), JavaLz4(spark)
    blobs, payload, _ = split(file.read_bytes())
    footer = json.loads(payload)
    packed = lz4.compress(blobs[4:] * 100)
    footer["blobs"][0] |= {"length": len(packed), "compression-codec": "lz4"}
    payload = lz4.compress(json.dumps(footer).encode())
    for blob, footer_bytes, is_damaged in [
        (packed, payload, False),
        (b"x" + packed[1:], payload, True),
        (packed, payload[:-3], True),
    ]:
        file.write_bytes(joined(b"PFA1" + blob, footer_bytes, 1))
        assert ("LZ4 data is damaged" in bergy.run("check", table, "--deep")) == is_damaged


def test_vectors_with_a_compressed_footer_are_read_and_copied(bergy, spark, java, table):
    settings = properties({"format-version": 3, "write.delete.mode": "merge-on-read"})
    bergy.sql(
        f"CREATE TABLE {table}{settings} AS FROM range(10) r(id)", f"DELETE FROM {table} WHERE id % 5 > 0"
    )
    [file] = Path(java.table(table).location().removeprefix("file:")).rglob("*.puffin")
    blobs, payload, _ = split(file.read_bytes())
    file.write_bytes(joined(blobs, JavaLz4(spark).compress(payload), 1))
    bergy.run("copy", table, f"{table}_copy")
    assert bergy.read(table) == java.read(f"{table}_copy") == [{"id": 0}, {"id": 5}]
    folder = Path(java.table(f"{table}_copy").location().removeprefix("file:"))
    [copied] = folder.rglob("*.puffin")
    assert java_reads(spark, java, f"{table}_copy", copied) == blobs[4:]
    assert str(folder).encode() in copied.read_bytes()
