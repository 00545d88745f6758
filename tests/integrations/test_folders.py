import datetime
import decimal
import json
import math
import subprocess
import sys

import pandas
import pyarrow
import pytest
from pyarrow import parquet

import bothways
from bothways import BothwaysError
from tests import toys
from tests.conftest import ON_CPU
from tests.integrations.conftest import TEXTS, without_scores, written

BAD_LINES = (
    b'{"id": "cut", "text": "Noor\n'
    b'{"id": "a", "text": "Noor left Lima today ."}\n'
    b'{"id": "number", "text": 5}\n'
    b'{"id": "latin", "text": "caf\xe9"}\n'
    b'{"id": "b", "text": "Ask Ines , please ."}\n'
    b'{"id": "none"}\n'
)


@pytest.fixture
def predict(tagger_folder, tmp_path):
    def to_folder(files, model=tagger_folder, **options):
        return bothways.predict_to_folder(model, files, tmp_path / "out", **ON_CPU | options)

    return to_folder


def test_a_folder_holds_what_the_stream_gives(predict, streamed, records_file, write, tmp_path):
    files = [write("Noor left\n\nLima is far\n", "a.txt"), records_file, write("Ines", "b.txt")]
    assert predict(files).tagged == len(TEXTS) + 3
    assert len(list((tmp_path / "out").glob("part-*"))) > 3
    assert without_scores(written(tmp_path / "out")) == streamed(*files)


def test_a_stopped_job_goes_on_and_another_is_refused(predict, streamed, records_file, tmp_path):
    def stop(stage, done):
        if stage == "Tagging" and done > 0.4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        predict(records_file, progress=stop)
    before = len(written(tmp_path / "out"))
    with pytest.raises(BothwaysError, match="another --out"):
        predict(records_file, min_score=0.5)
    totals = predict(records_file)
    assert (totals.earlier, totals.tagged) == (before, len(TEXTS) - before)
    assert without_scores(written(tmp_path / "out")) == streamed(records_file)


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_bad_records_keep_their_place_and_are_named(run, tagger_folder, write, tmp_path, format):
    out = tmp_path / "out"
    outcome = run(
        "predict", tagger_folder, write(BAD_LINES, "in.jsonl"), "--out", out, "--format", format
    )
    records = written(out) if format == "jsonl" else parquet.read_table(out).to_pylist()
    assert outcome.status == 0
    assert [record.get("id") for record in records] == [None, "a", "number", "latin", "b", "none"]
    assert [bool(record.get("spans")) for record in records] == [0, 1, 0, 0, 1, 0]
    assert [bool(record.get("error")) for record in records] == [1, 0, 1, 1, 0, 1]
    for words in ("line 1: not valid JSON", "id 'number', ", "line 4: byte 0xe9", "id 'none', "):
        assert words in outcome.err


def test_input_with_no_good_record_is_refused_before_any_writing(predict, write, tmp_path):
    with pytest.raises(BothwaysError, match="--text-column"):
        predict(write('{"id": 1, "prose": "Noor left"}\n', "in.jsonl"))
    with pytest.raises(BothwaysError, match="--encoding utf-16"):
        predict(write("Noor left\nLima is far\n".encode("utf-16")))
    assert not (tmp_path / "out").exists()


def test_parquet_columns_keep_their_types_and_values(predict, tagger, tmp_path):
    table = pyarrow.table(
        {
            "id": pyarrow.array([2**62 + 1, None, 3], pyarrow.uint64()),
            "body": ["Noor left Lima today .", None, ""],
            "when": pyarrow.array([1_000_000_001, 2, None], pyarrow.timestamp("ns", "UTC")),
            "price": [decimal.Decimal("1.10"), decimal.Decimal("2.00"), None],
            "raw": [b"\xff", b"", None],
            "weight": pyarrow.array([0.1, 0.2, 0.3], pyarrow.float32()),
            "spans": ["theirs", "kept", "too"],
        }
    )
    parquet.write_table(table, tmp_path / "in.parquet")
    assert predict(tmp_path / "in.parquet", text_column="body").rejected == 1
    result = parquet.read_table(tmp_path / "out")
    names = [*table.column_names[:-1], "input_spans"]
    assert result.select(names) == table.rename_columns(names)
    expected = [span.text for span in tagger.predict("Noor left Lima today .").spans]
    first, second, third = result["spans"].to_pylist()
    assert ([span["text"] for span in first], second, third) == (expected, None, [])


def test_json_fields_that_vary_get_one_schema(predict, write, tmp_path):
    first = [{"text": text, "late": None, "mixed": 1, "empty": {}} for text in TEXTS]
    last = {"text": "Noor", "late": [1.5], "mixed": "x", "new": {"a": 1}}
    predict(write("\n".join(map(json.dumps, [*first, last])), "in.jsonl"), format="parquet")
    files = sorted((tmp_path / "out").glob("*.parquet"))
    assert len(files) > 1 == len({parquet.read_schema(file) for file in files})
    rows = (
        parquet.read_table(tmp_path / "out").select(["late", "mixed", "new", "empty"]).to_pylist()
    )
    assert rows[0] == {"late": None, "mixed": "1", "new": None, "empty": "{}"}
    assert rows[-1] == {"late": [1.5], "mixed": '"x"', "new": {"a": 1}, "empty": None}


def test_parquet_is_read_wherever_json_is(streamed, tmp_path):
    path, day = tmp_path / "in.parquet", datetime.date(2020, 1, 2)
    rows = [{"tokens": words, "tags": tags, "day": day} for words, tags in toys.sentences(9)]
    parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    assert bothways.score(path, toys.sentences(9)).f1 == 1
    assert [(r["tokens"], r["day"]) for r in streamed(path)] == [
        (r["tokens"], "2020-01-02") for r in rows
    ]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(BothwaysError, match="as Parquet"):
        bothways.score(path, path)


@pytest.mark.parametrize("kind", [dict, pandas.DataFrame, pyarrow.table])
def test_a_batch_gets_its_columns(tagger, tagger_folder, notices, kind):
    batch = kind({"doc_id": [7, 8], "text": [TEXTS[0], None]})
    result = pyarrow.table(bothways.BatchTagger(tagger_folder, **ON_CPU)(batch)).to_pydict()
    assert [span["text"] for span in result["spans"][0]] == [
        s.text for s in tagger.predict(TEXTS[0]).spans
    ]
    assert (result["doc_id"], result["spans"][1], result["error"][0]) == ([7, 8], None, None)
    assert "doc_id 8, its text is" in notices.text


def test_a_text_that_the_model_refuses_spares_its_batch(model, tmp_path, monkeypatch):
    bothways.train(toys.labelled("pairs", 20), model=model, epochs=1, **ON_CPU).save(tmp_path)
    monkeypatch.setattr("bothways.data.passages.MAX_PASSAGE_WORDS", 20)
    batch = {"a": ["so", "so " * 30, "so"], "b": ["Lima"] * 3}
    result = pyarrow.table(
        bothways.BatchTagger(tmp_path, text_column=["a", "b"])(batch)
    ).to_pydict()
    assert [bool(label) for label in result["label"]] == [True, False, True]
    assert "Split the text" in result["error"][1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--workers", 2], "need --out"),
        (["--out", "out", "--format", "html"], "jsonl, parquet"),
        (["--out", "out", "--workers", 0], "over 0"),
        (["--out", "."], "another --out"),
        (["--out", "out", "--workers", 1], "pip install 'bothways[ray]'"),
    ],
)
def test_refusals(run, tagger_folder, records_file, monkeypatch, options, cause):
    monkeypatch.chdir(records_file.parent)
    monkeypatch.setitem(sys.modules, "ray.data", None)
    outcome = run("predict", tagger_folder, records_file, *options)
    assert (outcome.status, cause in outcome.err) == (2, True)


def test_a_partitioned_table_from_spark(predict, streamed, write, tmp_path):
    table = pyarrow.table({"text": ["Noor", "Ines"], "lang": ["a/b", None], "n": [math.nan, 1.0]})
    parquet.write_to_dataset(table, tmp_path / "table", partition_cols=["lang"])
    write(b"PAR1\0", "table/_common_metadata")
    predict(tmp_path / "table")
    rows = parquet.read_table(tmp_path / "out").to_pylist()
    assert {row["text"]: row["lang"] for row in rows} == {"Noor": "a/b", "Ines": None}
    assert {r["text"]: r["n"] for r in streamed(tmp_path / "table")} == {"Noor": None, "Ines": 1}


def test_no_input_field_passes_for_a_result_or_an_error(predict, write, tmp_path):
    predict(write('{"text": "so", "error": "mine"}\n{"text": 5, "spans": [1]}\n', "in.jsonl"))
    good, bad = written(tmp_path / "out")
    assert (good.get("error"), good["input_error"]) == (None, "mine")
    assert (bad["spans"], bad["input_spans"]) == (None, [1])


def test_every_public_name_imports_without_the_extras():
    code = "import sys; sys.modules.update(pyarrow=None, ray=None, spacy=None)\n"
    assert subprocess.run([sys.executable, "-c", code + "from bothways import *"]).returncode == 0
