import csv
import io

import pytest

from bothways import BothwaysError
from bothways.data.inputs import read_inputs
from bothways.data.records import ReadOptions
from tests.data.helpers import problems, read, spans, words

WORDS = [["Ada", "Okafor", ",", '"', "NA"], ["In", "Tromsø", ";", "007"]]
TAGS = [["B-PER", "I-PER", "O", "O", "O"], ["O", "B-LOC", "O", "O"]]
ROWS = [[n, *row] for n in (1, 2) for row in zip(WORDS[n - 1], TAGS[n - 1], strict=True)]
HEADER = ["sentence_id", "word", "tag"]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        table([HEADER, *ROWS], lineterminator="\n"),
        "\ufeff" + table([HEADER, *ROWS]),
        table([HEADER, *ROWS], delimiter=";"),
        "sep=;\r\n" + table([HEADER, *ROWS], delimiter=";"),
        table([HEADER, *ROWS], delimiter="\t"),
        table([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
        table([["Labels, May", "", ""], ["", "", ""], HEADER, *ROWS]),
        table([HEADER, *ROWS[:3], ["", "", ""], *ROWS[3:], ["", "", ""]]),
        table([["Sentence ID", " WORD", "Tag"], *ROWS]),
        table([[*row, "", ""] for row in [HEADER, *ROWS]]),
        table([row[::-1] for row in [HEADER, *ROWS]]),
        table([HEADER, *([n if w in ("Ada", "In") else "", w, t] for n, w, t in ROWS)]),
    ],
)
def test_a_table_as_spreadsheets_save_it(write, content):
    dataset = read(write(content, "data.csv"))
    assert words(dataset) == WORDS
    assert spans(dataset) == [("Ada Okafor", "PER"), ("Tromsø", "LOC")]


def test_unusual_headers_can_be_named(write):
    path = write(table([["Satz", "Wort", "Klasse"], *ROWS]), "data.csv")
    named = read(path, text_column="wort", label_column="Klasse", sentence_column="Satz")
    assert words(named) == WORDS


def test_an_unknown_column_is_answered_with_the_known_ones(write):
    with pytest.raises(BothwaysError, match="its columns are sentence_id, word, tag"):
        read(write(table([HEADER, *ROWS]), "data.csv"), label_column="kind")


@pytest.mark.parametrize(
    ("row", "cause"),
    [("1,,,O", "has 4 cells"), ("1,left,", "has no label"), ('1,",O', "quotation mark")],
)
def test_a_bad_row_is_named(write, row, cause):
    with pytest.raises(BothwaysError, match=f"line 3: .*{cause}"):
        read(write(f"sentence_id,word,tag\n1,Ada,B-PER\n{row}\n1,now,O\n", "data.csv"))


def test_doubtful_sentence_ids_are_pointed_out(write):
    shuffled = read(write(table([HEADER, *ROWS[::2], *ROWS[1::2]]), "data.csv"))
    assert problems(shuffled).count("repeated id") == 2
    unnamed = read(write(table([["Satz", "word", "tag"], *ROWS]), "data.csv"))
    assert unnamed.notes == ["If Satz numbers the sentences, pass --sentence-column."]


def test_a_header_that_passes_for_a_row_is_pointed_out(write):
    assert problems(read(write("Wort\tKlasse\nAda\tPER\nran\tO\nto\tO\n"))) == ["possible header"]


TEXTS = ["Noor left, sadly.", 'She said "no",\nthen left.', ""]


@pytest.mark.parametrize(("name", "delimiter"), [("text", ","), ("note", ";")])
def test_a_table_of_texts_to_tag(write, name, delimiter):
    path = write("\ufeff" + table([["id", name], *enumerate(TEXTS)], delimiter=delimiter), "a.csv")
    inputs = list(read_inputs(path, ReadOptions()))
    assert [(one.text, one.fields["id"], one.origin["line"]) for one in inputs] == [
        *zip(TEXTS, "012", (2, 3, 5), strict=True)
    ]


def test_of_two_columns_of_texts_one_must_be_named(write):
    path = write('title\tbody\nA 5" nail\tIt is bent.\n', "a.tsv")
    with pytest.raises(BothwaysError, match=r"--text-column.* title, body"):
        list(read_inputs(path, ReadOptions()))
    assert [one.text for one in read_inputs(path, ReadOptions(text_column=1))] == ['A 5" nail']


def test_a_table_of_words_to_tag_keeps_them(write):
    rows = [[f"Sentence: {n}", word, tag] for n, word, tag in ROWS]
    inputs = read_inputs(
        write(table([["Sentence #", "Word", "Tag"], *rows]), "a.csv"), ReadOptions()
    )
    assert [one.text for one in inputs] == [" ".join(sentence) for sentence in WORDS]
