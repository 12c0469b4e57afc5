"""bergy builds string columns itself, whatever their encoding."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bergy


def read_back(folder, rows, **options):
    table = bergy.load_catalog(warehouse=str(folder / "warehouse")).create_table("default.t", rows.schema)
    pq.write_table(rows, folder / "rows.parquet", store_schema=False, **options)
    table.add_files([str(folder / "rows.parquet")])
    return table.scan()


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
def test_every_encoding_gives_the_values(tmp_path, encoding, version):
    dice = random.Random(1)
    texts = ["é" * dice.randrange(12) + str(dice.randrange(n + 1)) * (n % 3) for n in range(70_000)]
    columns = {
        "required": texts,
        "id": range(len(texts)),
        "sparse": [text if dice.random() < 0.3 and n < 40_000 else None for n, text in enumerate(texts)],
        "nested": [{"a": text, "b": 1} for text in texts],
        "raw": [text.encode() + b"\xff" for text in texts],
    }
    rows = pa.table(columns)
    rows = rows.cast(rows.schema.set(0, pa.field("required", pa.string(), nullable=False)))
    scan = read_back(
        tmp_path,
        rows,
        use_dictionary=not encoding,
        column_encoding=encoding and dict.fromkeys(("required", "sparse", "raw"), encoding),
        dictionary_pagesize_limit=50_000,
        data_page_size=3000,
        data_page_version=version,
        row_group_size=50_000,
    )
    assert scan.to_arrow().to_pydict() == rows.to_pydict()


def test_a_long_value_may_repeat_past_the_size_of_an_array(tmp_path):
    count, size = 1100, 2 << 20
    repeated = pa.DictionaryArray.from_arrays([0] * count, ["x" * size])
    rows = pa.table({"id": range(count), "text": repeated})
    ids, total = [], 0
    for batch in read_back(tmp_path, rows, write_statistics=False).to_arrow_batch_reader():
        ids += batch["id"].to_pylist()
        total += len(batch["text"][-1].as_buffer()) * len(batch["text"])
    assert (ids, total) == (list(range(count)), count * size)
