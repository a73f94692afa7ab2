import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise.app.common.csv_files import read_table, write_table
from likewise.app.common.errors import InvalidRequest

PLAIN = "file_name,score\ncafé.png,0.5\n"


def read(content, required=("file_name", "score"), encoding=None):
    content = content.encode() if isinstance(content, str) else content
    return list(read_table(content, required, encoding).rows)


@pytest.mark.parametrize(
    "content",
    [
        *(
            PLAIN.encode(name)
            for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
        ),
        *(PLAIN.replace(",", delimiter) for delimiter in ("\t", "|", " , ")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", ",,\n", "\n\n,\n")),
        "sep=;\nfile_name;score\ncafé.png;0,5",
        'My "best, so far\n\n' + PLAIN,
        "Score,File Name\n50%,café.png\nScore,File Name\n",
        '"file_name" , "score"\n"café.png" , "0,5" \n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert [(row.text("file_name"), row.number("score", 0, 1)) for row in read(content)] == [
        ("café.png", 0.5)
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN + "a.png,0,5", "Line 3: there are more cells"),
        (PLAIN + '\n"a.png,1\nb.png,1', "Line 4: a quote"),
        (PLAIN + "a.png,nan", "Line 3: `score` must be a number"),
        ("file_name,score,Score", "Line 1: the column `score` is there twice"),
        ("café.png,0.5", "no header"),
        (" \n\n", "empty"),
        pytest.param("file_name,score," + ",".join(map(str, range(1999))), "2,000 columns", id="wide"),
        pytest.param(PLAIN + "," * 1_000_001, "Line 3: a row may have at most", id="long"),
        (b"PK\x03\x04", "Save it as CSV"),
        (b"\x89PNG\x00\x81", "not text"),
    ],
)
def test_a_malformed_table_is_refused_with_its_line(content, cause):
    with pytest.raises(InvalidRequest, match=cause):
        [row.number("score", 0, 1) for row in read(content)]


@given(st.text("'=+-@ \",;aé\t\n", max_size=6))
def test_a_written_cell_is_read_back_exactly(cell):
    [row] = read(write_table(["file_name", "score"], [{"file_name": cell, "score": "1"}]))
    assert row.text("file_name") == cell


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@a", "\t1", " =1"])
def test_a_formula_is_written_as_text(cell):
    assert write_table(["a"], [{"a": cell}]).decode().split("\r\n")[1] == f"'{cell}"


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("cell", ["a;=2+2", "\t=1", "a; @b", "a\t-1", "a\n+1", 'a;"=1', "a;'=1"])
def test_no_formula_appears_whatever_a_spreadsheet_splits_at(cell, delimiter):
    written = write_table(["score", "file_name"], [{"score": "1", "file_name": cell}])
    split = csv.reader(io.StringIO(written.decode(), newline=""), delimiter=delimiter)
    assert not [part for row in split for part in row if part.strip().startswith(tuple("=+-@"))]
    assert read(written)[0].text("file_name") == cell


def colours(word):
    """Short tables, and a long one in which the word is rare."""
    rare = "".join(f"IMG_{n}.jpg,{word if n == 277 else 'red'}\n" for n in range(900))
    return [f"file,colour\na.jpg,{word}\n", f"file;colour\r\na.jpg;{word}", f"file,colour\n{rare}"]


WESTERN = [
    "café",
    "Größe",
    "€5",
    "5 €",
    "“Best” \u2013 ever™",
    "½ ¾",
    "Ação",
    "créée",
    "ÄÖÜ",
    "määrä",
    "m³/h",
]


@pytest.mark.parametrize(
    "encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
)
def test_the_usual_encodings_need_no_option(encoding):
    for word in WESTERN + ([] if encoding == "cp1252" else ["красный", "赤", "रंग", "赤いドレス" * 20, "😀"]):
        for text in colours(word):
            assert word in [row.text("colour") for row in read(text.encode(encoding), ["file"])]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *(("красный", name) for name in ("windows-1251", "koi8-r", "cp866")),
        ("да", "cp1251"),
        ("синий", "cp866"),
        ("Nike кроссовки", "cp1251"),
        ("μπλε", "cp1253"),
        ("אדום", "cp1255"),
        ("أحمر", "cp1256"),
        ("żółty", "cp1250"),
        ("ドレス", "shift_jis"),
        ("红色", "gbk"),
        ("빨간색", "euc-kr"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(word, encoding):
    for text in colours(word):
        with pytest.raises(InvalidRequest, match="option `encoding`"):
            read(text.encode(encoding), ["file"])
        assert word in [row.text("colour") for row in read(text.encode(encoding), ["file"], encoding)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_an_accent_far_down_a_long_table_is_read(encoding):
    text = "file,colour\n" + f"a.jpg,{'red ' * 250}\n" * 300 + "b.jpg,café\n"
    assert read(text.encode(encoding), ["file"])[-1].text("colour") == "café"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_with_little_ascii_needs_no_byte_order_mark(encoding):
    [row] = read(f"file,colour\na.jpg,{'赤いドレス' * 300}".encode(encoding), ["file"])
    assert row.text("colour") == "赤いドレス" * 300


def test_a_short_table_from_dos_may_end_in_ctrl_z():
    [row] = read(PLAIN.encode("cp1252") + b"\x1a")
    assert row.text("file_name") == "café.png"


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "a\0", "ascii", "utf-16"])
def test_an_encoding_that_does_not_fit_is_refused(encoding):
    with pytest.raises(InvalidRequest, match="encoding"):
        read(PLAIN, encoding=encoding)


@pytest.mark.parametrize(
    ("headings", "names"),
    [
        ("Product Name,Size/Fit,Price (USD),SKU #,Sale?", "product_name size_fit price_usd sku sale"),
        ("रंग,สี,Price $,Price (€),%,Temp °C", "रंग สี price_$ price_€ % temp_°c"),
        ("Item,Item #,#", "item item_# #"),
        ('"Brand\nname","Net\r\nweight"', "brand_name net_weight"),
    ],
)
@pytest.mark.parametrize("delimiter", ",;\t")
def test_headings_keep_what_tells_them_apart(headings, names, delimiter):
    content = f"Shop\nID,{headings},File\n".replace(",", delimiter).encode()
    assert read_table(content, ["file"]).columns == ["id", *names.split(), "file"]


@pytest.mark.parametrize(
    ("rows", "cells"),
    [
        ('a\t"Best" mug\tx\n', [['"Best" mug', "x"]]),
        ('a\t"Big\tx\nb\tsmall\ty\n', [['"Big', "x"], ["small", "y"]]),
        ('a\t"Big\tx\nb\t12"\ty\n', [['"Big', "x"], ['12"', "y"]]),
        ('a\t"Big\t12"\n', [['"Big', '12"']]),
        ('a\t"two\nlines"\t"say ""x"""\n', [["two\nlines", 'say "x"']]),
        ('a\t"with\ttab"\t"two\nlines"\n', [["with\ttab", "two\nlines"]]),
    ],
)
def test_between_tabs_a_quote_may_be_text(rows, cells):
    assert [[row.text("b"), row.text("c")] for row in read(f"file\tb\tc\n{rows}", ["file"])] == cells
